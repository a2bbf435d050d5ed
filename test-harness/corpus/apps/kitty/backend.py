"""An office kitty: expenses pile up until someone settles them."""


def spend(input, context):
    def put(state):
        expenses = state.setdefault("expenses", [])
        if any(e["id"] == input["id"] for e in expenses):
            return
        expenses.append(input)
        state["owed"] = state.get("owed", 0) + input["amount"]

    return {"owed": context.update(put)["value"]["owed"]}


def settle(input, context):
    due = context.load()["value"].get("expenses", [])
    if not due:
        return {"paid": 0}
    ids = {e["id"] for e in due}
    payer = context.ask(f"Who pays for {', '.join(e['what'] for e in due)}?", schema={"type": "string"})
    paid = 0

    def close(state):
        nonlocal paid
        paid = sum(e["amount"] for e in state["expenses"] if e["id"] in ids)
        if paid:
            state["expenses"] = [e for e in state["expenses"] if e["id"] not in ids]
            state["owed"] -= paid
            state.setdefault("payments", []).append({"payer": payer, "amount": paid})

    context.update(close)
    return {"paid": paid}


operations = {"spend": spend, "settle": settle}
