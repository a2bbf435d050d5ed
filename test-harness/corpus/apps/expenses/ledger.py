from opkit import llm

CATEGORY = {
    "type": "object",
    "properties": {"category": {"enum": ["Food", "Travel", "Other"]}},
    "required": ["category"],
}


def record(input, context):
    category = llm(f"Categorise this expense: {input['what']}", response_format=CATEGORY)["category"]
    expense = {"id": context.run_id, "what": input["what"], "amount": input["amount"], "category": category}
    context.update(lambda state: state.setdefault("expenses", []).append(expense))
    return category


def average(input, context):
    amounts = [expense["amount"] for expense in context.load()["value"].get("expenses", [])]
    return sum(amounts) / len(amounts) if amounts else 0


operations = {"record": record, "average": average}
