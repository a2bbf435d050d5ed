"""The way from an operation to its host. The runner connects it when a run starts."""

from __future__ import annotations

# Importing `typing` would double the time that a backend takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

exchange: Callable[[dict[str, Any]], dict[str, Any]] | None = None


class RefusedError(Exception):
    """A refusal that only the caller can turn into the right exception."""

    def __init__(self, details: dict[str, Any]) -> None:
        super().__init__(details["message"])
        self.details = details


_EXCEPTIONS = {"invalid": ValueError, "denied": PermissionError, "failed": RuntimeError}


def call(kind: str, **fields: object) -> Any:
    """Sends one call and blocks until the host answers it."""
    if exchange is None:
        raise RuntimeError(
            f"{kind} works only in an operation's own process: "
            "not on import, in a child process or outside opkit"
        )
    reply = exchange({"type": kind, **fields})
    if "error" not in reply:
        return reply["ok"]
    error = reply["error"]
    if error["kind"] in _EXCEPTIONS:
        raise _EXCEPTIONS[error["kind"]](error["message"])
    raise RefusedError(error)
