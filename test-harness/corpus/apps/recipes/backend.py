"""Turns pasted text into recipe cards."""

import hashlib

from opkit import llm

RECIPE = {
    "type": "object",
    "required": ["title", "minutes", "ingredients"],
    "properties": {
        "title": {"type": "string"},
        "minutes": {"type": "integer"},
        "ingredients": {"type": "array", "items": {"type": "string"}},
    },
}


def extract(input, context):
    key = hashlib.sha1(input["text"].encode()).hexdigest()[:10]
    card = llm("Extract the recipe:\n" + input["text"], response_format=RECIPE)
    tip = llm("Give one cooking tip for " + card["title"])

    def put(state):
        recipes = state.setdefault("recipes", [])
        old = next((r for r in recipes if r["id"] == key), None)
        if old:
            old.update(card, tip=tip)
        else:
            recipes.append({**card, "id": key, "tip": tip, "favourite": False, "stars": 0, "drink": ""})

    context.update(put)
    return {"title": card["title"], "minutes": card["minutes"]}


def pair(input, context):
    recipe = next((r for r in context.load()["value"].get("recipes", []) if r["id"] == input["id"]), None)
    if not recipe:
        raise ValueError("That recipe is gone.")
    drink = llm("Suggest a drink for " + recipe["title"])

    def put(state):
        for r in state["recipes"]:
            if r["id"] == input["id"]:
                r["drink"] = drink

    context.update(put)
    return drink


operations = {"extract": extract, "pair": pair}
