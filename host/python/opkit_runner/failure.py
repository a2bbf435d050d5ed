"""Turns an exception into a run's error, and says what confinement had to do with it."""

from __future__ import annotations

import _socket
import errno
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import TracebackType

    from opkit_runner.wire import Message

_OWN_FOLDER = os.path.dirname(__file__)
_MESSAGE_LENGTH = 4000
_NO_NETWORK = "A backend has no network, and no capability grants it; llm() reaches the model."


def report(error: BaseException, settings: Message) -> Message:
    """Prints the traceback to the log, and gives the message for the host."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith(_OWN_FOLDER):
        trace = trace.tb_next
    sys.__excepthook__(type(error), error.with_traceback(trace), trace)
    return {
        "type": "error",
        "message": _clean(f"{type(error).__name__}: {_text(error)}".removesuffix(": ")),
        "hint": next(filter(None, (_hint(cause, settings) for cause in _causes(error))), None),
        "place": _place(error, trace, settings["root"]),
    }


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(its __str__ failed)"


def _clean(text: str) -> str:
    shown = text if len(text) <= _MESSAGE_LENGTH else text[:_MESSAGE_LENGTH] + "…"
    return shown.encode(errors="replace").decode()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(16):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _place(error: BaseException, trace: TracebackType | None, root: str) -> tuple[str, int] | None:
    places = []
    while trace:
        places.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    for file, line in reversed(places):
        if _within(root, file):
            return os.path.relpath(file, root), max(line or 1, 1)
    return None


def _hint(error: BaseException, settings: Message) -> str | None:
    if isinstance(error, MemoryError):
        return f"A run may use {settings['memory_mb']} MB; raise limits.memory_mb in config.toml."
    if isinstance(error, ModuleNotFoundError):
        return "Only the package, the standard library and backend.dependencies can be imported."
    if not settings["confined"] or not isinstance(error, OSError):
        return None
    if isinstance(error, _socket.gaierror):
        return _NO_NETWORK
    if error.errno not in (errno.EACCES, errno.EPERM, errno.EXDEV):
        return None
    names = [name for name in (error.filename2, error.filename) if isinstance(name, (str, bytes))]
    if names:
        return _file_hint(os.path.realpath(os.fsdecode(names[0])), settings)
    if error.errno == errno.EACCES:
        return _NO_NETWORK
    return "Confinement keeps a run from other processes and from changing the system."


def _file_hint(path: str, settings: Message) -> str | None:
    if _within(settings["root"], path):
        return 'The package is read-only; write to TMPDIR, or to context.files with "storage.files".'
    if _within(settings["files"], path):
        needed = ["storage.files"]
    elif _within(settings["project"], path) and ".git" in path.lower().split("/"):
        return 'No capability lets a backend change .git; "files.project.read" lets it read there.'
    elif _within(settings["project"], path):
        needed = ["files.project.read", "files.project.write"]
    else:
        return (
            "No capability grants this path: a backend reaches its package, TMPDIR, its project "
            'with "files.project.read" or "files.project.write", and context.files with '
            '"storage.files".'
        )
    missing = [f'"{name}"' for name in needed if name not in settings["capabilities"]]
    return f"This needs {' or '.join(missing)} in the manifest's capabilities." if missing else None


def _within(folder: str, path: str) -> bool:
    return bool(folder) and f"{path}/".startswith(f"{folder}/")
