"""Corrects sentences in a foreign language, and keeps them."""

from opkit import llm


def correct(input, context):
    for turn in context.load()["value"].get("turns", []):
        if turn["id"] == input["id"]:
            return turn["reply"]
    reply = llm(f"Correct this {input['language']} sentence and explain briefly:\n{input['text']}")

    def put(state):
        turns = state.setdefault("turns", [])
        if all(t["id"] != input["id"] for t in turns):
            turns.append({**input, "reply": reply})

    context.update(put)
    return reply


def forget(input, context):
    context.update(lambda s: {**s, "turns": [t for t in s.get("turns", []) if t["id"] != input["id"]]})


operations = {"correct": correct, "forget": forget}
