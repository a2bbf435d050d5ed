from openprogram.agentic_programming import llm

CARD = {
    "type": "object",
    "properties": {"front": {"type": "string"}, "back": {"type": "string"}},
    "required": ["front", "back"],
}
DECK = {
    "type": "object",
    "properties": {"cards": {"type": "array", "items": CARD, "minItems": 1}},
    "required": ["cards"],
}


def change(context, edit):
    while True:
        stored = context.load()
        decks = edit(stored["value"].get("decks", []))
        try:
            return context.save({"decks": decks}, expected_version=stored["version"])
        except ValueError as error:
            if "state changed" not in str(error):
                raise


def generate(input, context):
    prompt = f"Write {input.get('count', 3)} flashcards about {input['topic']}."
    cards = llm(prompt, response_format=DECK)["cards"]
    deck = {"id": context.run_id, "topic": input["topic"], "cards": cards}
    change(context, lambda decks: [*decks, deck])
    return {"cards": len(cards)}


def discard(input, context):
    change(context, lambda decks: [deck for deck in decks if deck["id"] != input["id"]])


operations = {"generate": generate, "discard": discard}
