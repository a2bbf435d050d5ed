from datetime import date, timedelta
from typing import Any

from opkit import Context

Json = dict[str, Any]
PAGE_SIZE = 3


def page(query: Json, context: Context) -> Json:
    tools = context.load()["value"].get("tools", [])
    tools.sort(key=lambda tool: tool[query.get("sort", "name")])
    pages = max(1, -(-len(tools) // PAGE_SIZE))
    number = min(int(query.get("number", 1)), pages)
    return {"rows": tools[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], "number": number, "pages": pages}


def register(new: Json, context: Context) -> int:
    def add(state: Json) -> None:
        tools = state.setdefault("tools", [])
        if any(tool["name"].casefold() == new["name"].casefold() for tool in tools):
            raise ValueError(f"There is already a tool called {new['name']}.")
        state["last_id"] = state.get("last_id", 0) + 1
        tools.append({"id": state["last_id"], "name": new["name"], "deposit": new["deposit"], "loan": None})

    return context.update(add)["value"]["last_id"]


def lend(request: Json, context: Context) -> None:
    borrower = request["borrower"]

    def change(state: Json) -> None:
        tool = next((tool for tool in state.get("tools", []) if tool["id"] == request["id"]), None)
        if tool is None:
            raise ValueError("That tool has been retired.")
        if borrower and tool["loan"] and tool["loan"]["to"] != borrower:
            raise ValueError(f"{tool['loan']['to']} has it.")
        due = date.today() + timedelta(days=14)
        tool["loan"] = {"to": borrower, "due": due.isoformat()} if borrower else None

    context.update(change)


def retire(request: Json, context: Context) -> None:
    def remove(state: Json) -> None:
        state["tools"] = [tool for tool in state.get("tools", []) if tool["id"] != request["id"]]

    context.update(remove)


operations = {"page": page, "register": register, "lend": lend, "retire": retire}
