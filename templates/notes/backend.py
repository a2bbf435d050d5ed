"""The operations that application.json declares. Each run is a process of its own."""

from opkit import Context, llm
from opkit.types import AddNoteInput, SummarizeInput


def add_note(input: AddNoteInput, context: Context) -> str:
    text = input["text"].strip()
    if not text:
        raise ValueError("A note needs some text.")
    note = {"id": context.run_id, "text": text}
    context.update(lambda state: {**state, "notes": [note, *state.get("notes", [])]})
    return context.run_id


def summarize(input: SummarizeInput, context: Context) -> str:
    notes = context.load()["value"].get("notes", [])
    if not notes:
        raise ValueError("There is nothing to summarize yet.")
    listed = "\n".join(f"- {note['text']}" for note in notes)
    summary: str = llm(f"Summarize these notes in two sentences at most.\n\n{listed}")
    # update() starts from the newest state, so a note added while the model was thinking stays.
    context.update(lambda state: {**state, "summary": summary})
    return summary


operations = {"add_note": add_note, "summarize": summarize}
