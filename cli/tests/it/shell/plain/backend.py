from openprogram.agentic_programming import llm


def summarize(input, context):
    print("summarising")
    return llm(f"Summarise in {input.get('words', 5)} words: {input['text']}")


def fail(input, context):
    raise ValueError("no good")


def ask(input, context):
    context.progress("asking")
    return context.ask("Which colour?", schema={"enum": ["red", "green"]})


def export(input, context):
    (context.files / "out").mkdir(exist_ok=True)
    (context.files / "out" / "50% #1?.csv").write_text("a,b")


operations = {
    "summarize": summarize,
    "echo": lambda input, context: input,
    "fail": fail,
    "ask": ask,
    "export": export,
}
