import time
from typing import Any

from opkit import Context, llm

PERSONA = "You are a patient Spanish tutor. Answer briefly, and correct the student's mistakes."
REMEMBERED = 20


def reply(request: dict[str, Any], context: Context) -> str:
    asked = {"role": "student", "text": request["message"], "at": time.time()}
    history = context.load()["value"].get("messages", [])[-REMEMBERED:]
    transcript = "\n".join(f"{message['role']}: {message['text']}" for message in [*history, asked])
    text = llm(f"{PERSONA}\n\n{transcript}\ntutor:").strip()
    answered = {"role": "tutor", "text": text, "at": time.time()}

    # Both halves go in one save, so that a failure leaves no question without its answer.
    context.update(lambda state: {**state, "messages": [*state.get("messages", []), asked, answered]})
    return text


operations = {"reply": reply}
