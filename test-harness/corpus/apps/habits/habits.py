def adopt(input, context):
    def add(state):
        state.setdefault("habits", []).append({"id": context.run_id, "name": input["name"], "times": 0})

    context.update(add)


def tick(input, context):
    def count(state):
        for habit in state.get("habits", []):
            if habit["id"] == input["id"]:
                habit["times"] += 1

    context.update(count)


operations = {"adopt": adopt, "tick": tick}
