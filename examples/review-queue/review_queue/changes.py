"""The queue. The stored document describes each change, and its diff is a file in `context.files`."""

from hashlib import sha256
from pathlib import Path
from typing import Any

from opkit import Context
from opkit.types import EnqueueInput, RemoveInput
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

State = dict[str, list[dict[str, Any]]]


def enqueue(input: EnqueueInput, context: Context) -> str:
    title, diff = input["title"], input["diff"]
    files = [{"path": file.path, "added": file.added, "removed": file.removed} for file in parse(diff)]
    # The id follows from the content, so trying again after a crash leaves no second copy.
    change_id = sha256(f"{title}\n{diff}".encode()).hexdigest()[:16]

    def append(state: State) -> None:
        changes = state.setdefault("changes", [])
        if any(change["id"] == change_id for change in changes):
            raise ValueError("That change is in the queue already.")
        changes.append({"id": change_id, "title": title, "files": files, "findings": None})

    # The file comes first, whole or not at all, so the document never names a diff that is missing.
    unfinished = context.files / f"{context.run_id}.part"
    unfinished.write_text(diff, encoding="utf-8")
    unfinished.replace(diff_path(change_id, context))
    context.update(append)
    return change_id


def remove(input: RemoveInput, context: Context) -> None:
    def drop(state: State) -> None:
        state["changes"] = [change for change in state.get("changes", []) if change["id"] != input["id"]]

    context.update(drop)
    diff_path(input["id"], context).unlink(missing_ok=True)


def find_change(state: State, change_id: str) -> dict[str, Any]:
    for change in state.get("changes", []):
        if change["id"] == change_id:
            return change
    raise ValueError("That change is no longer in the queue.")


def diff_path(change_id: str, context: Context) -> Path:
    return context.files / f"{change_id}.diff"


def parse(diff: str) -> list[PatchedFile]:
    try:
        files = list(PatchSet(diff))
    except UnidiffParseError as error:
        raise ValueError(f"That diff is damaged: {error}") from error
    if not files:
        raise ValueError("That is not a unified diff. Paste what `git diff` prints.")
    return files
