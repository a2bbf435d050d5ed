from opkit import llm


def answer(input, context):
    def find(state):
        return next((q for q in state.get("questions", []) if q["id"] == input["id"]), None)

    question = find(context.load()["value"])
    if question is None or question["answer"] is not None:
        return None
    reply = llm(question["text"])

    def store(state):
        current = find(state)
        if current is not None:
            current["answer"] = reply

    context.update(store)
    return reply


operations = {"answer": answer}
