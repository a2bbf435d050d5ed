"""The operations that application.json declares. Each run is a process of its own."""

from typing import Any

from opkit import Context, llm
from opkit.types import PlanInput

STEPS_SCHEMA = {
    "type": "object",
    "properties": {"steps": {"type": "array", "items": {"type": "string"}, "minItems": 1}},
    "required": ["steps"],
    "additionalProperties": False,
}


def plan(input: PlanInput, context: Context) -> list[str]:
    title = find_task(context.load()["value"], input["id"])["title"]
    reply = llm(f"Break this task into three to five short steps: {title}", response_format=STEPS_SCHEMA)
    steps: list[str] = reply["steps"]
    # Looked up again, since the list may have changed while the model was thinking.
    context.update(lambda state: find_task(state, input["id"]).update(steps=steps))
    return steps


def find_task(state: dict[str, list[dict[str, Any]]], task_id: str) -> dict[str, Any]:
    for task in state.get("tasks", []):
        if task["id"] == task_id:
            return task
    raise ValueError("That task is no longer on the list.")


operations = {"plan": plan}
