"""An MCP server on stdio that keeps a calendar in a JSON file: python calendar_server.py FILE"""

import json
import sys
import threading
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("calendar")
calendar = Path(sys.argv[1])
writing = threading.Lock()


def read() -> list[dict[str, str]]:
    return json.loads(calendar.read_text(encoding="utf-8")) if calendar.exists() else []


@server.tool()
def list_events(day: str) -> dict[str, list[dict[str, str]]]:
    """Lists the events that touch a day, such as 2030-03-08."""
    return {"events": [event for event in read() if event["start"][:10] <= day <= event["end"][:10]]}


@server.tool()
def create_event(key: str, title: str, start: str, end: str) -> dict[str, bool]:
    """Adds an event, with local times such as 2030-03-08T09:00. A key that is known adds nothing."""
    with writing:
        events = read()
        if any(event.get("key") == key for event in events):
            return {"created": False}
        if any(event["start"] < end and start < event["end"] for event in events):
            raise ToolError("That time has been taken since. Search again.")
        unfinished = calendar.with_suffix(".part")
        event = {"key": key, "title": title, "start": start, "end": end}
        unfinished.write_text(json.dumps([*events, event], indent=2), encoding="utf-8")
        unfinished.replace(calendar)
    return {"created": True}


server.run()
