"""A batch that saves as it goes, so that a cancel or a crash costs only the latest few files."""

from typing import Any

from opkit import Context
from opkit.types import AnalyzeInput

# The results are one stored document, which may be 4 MiB.
MOST_FILES = 10_000
MOST_SAVES = 50
SKIPPED_FOLDERS = {"node_modules", "__pycache__", "target"}


def analyze(input: AnalyzeInput, context: Context) -> int:
    paths = [path for path in context.list_files("**/*") if is_wanted(path)]
    if len(paths) > MOST_FILES:
        raise ValueError(f"This project has {len(paths):,} files; choose one with at most {MOST_FILES:,}.")

    stored = context.load()["value"]
    unfinished = len(stored.get("files", [])) < stored.get("total", 0)
    done = {file["path"]: file for file in stored.get("files", [])} if unfinished else {}
    files = [done[path] for path in paths if path in done]
    waiting = [path for path in paths if path not in done]

    def save() -> None:
        context.update(lambda state: {**state, "files": files, "total": len(paths)})

    save_every = len(paths) // MOST_SAVES + 1
    for path in waiting:
        if len(files) % save_every == 0:
            context.progress({"path": path, "done": len(files), "total": len(paths)})
        files.append(measure(path, context))
        if len(files) % save_every == 0 and len(files) < len(paths):
            save()
    save()
    return len(paths)


def is_wanted(path: str) -> bool:
    return not any(part.startswith(".") or part in SKIPPED_FOLDERS for part in path.split("/"))


def measure(path: str, context: Context) -> dict[str, Any]:
    """Put your own analysis here."""
    try:
        text = context.read_file(path)
    except (OSError, ValueError):
        # One picture or vanished file must not stop the batch.
        return {"path": path, "lines": None, "words": None, "todos": None}
    return {
        "path": path,
        "lines": len(text.splitlines()),
        "words": len(text.split()),
        "todos": text.count("TODO"),
    }


operations = {"analyze": analyze}
