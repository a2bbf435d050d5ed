from openprogram.runtime.agent import llm


def reflect(input, context):
    return llm("Ask one kind question about this journal entry:\n" + input["entry"])


operations = {"reflect": reflect}
