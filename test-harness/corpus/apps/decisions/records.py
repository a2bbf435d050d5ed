"""Decision records. The project's files are the only data."""

import re
from typing import Any

from opkit import Context

FOLDER = "docs/decisions"
INDEX = f"{FOLDER}/README.md"


def list_records(_: dict[str, Any], context: Context) -> list[dict[str, str]]:
    records = []
    for path in context.list_files(f"{FOLDER}/*.md"):
        if path != INDEX:
            heading, _newline, body = context.read_file(path).partition("\n")
            records.append({"path": path, "title": heading.lstrip("# ") or path, "reason": body.strip()})
    return records


def write_index(context: Context) -> None:
    """Goes round again if another run added a record meanwhile."""
    listed = None
    while (records := list_records({}, context)) != listed:
        links = [f"- [{entry['title']}]({entry['path'].rpartition('/')[2]})\n" for entry in records]
        context.write_file(INDEX, "# Decisions\n\n" + "".join(links))
        listed = records


def record(request: dict[str, Any], context: Context) -> dict[str, Any]:
    title = " ".join(request["title"].split())
    slug = re.sub(r"\W+", "-", title.lower()).strip("-")[:60]
    if not slug:
        raise ValueError("The title needs a letter or a digit.")
    path = f"{FOLDER}/adr-{slug}.md"
    text = f"# {title}\n\n{request['reason'].strip()}\n"
    if path in context.list_files(f"{FOLDER}/*.md") and context.read_file(path) != text:
        replace = context.ask(f"{path} already exists. Replace it?", schema={"type": "boolean"})
        if not replace:
            return {"path": path, "written": False}
    context.write_file(path, text)
    write_index(context)
    return {"path": path, "written": True}


OPERATIONS = {"list": list_records, "record": record}
