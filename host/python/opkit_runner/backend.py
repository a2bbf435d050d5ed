"""An app's imported code."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from opkit_runner.wire import Message

_CO_COROUTINE = 0x80


class Backend:
    def __init__(self, settings: Message) -> None:
        self.settings = settings
        entry = settings["entry"]
        self._operations: Mapping[str, Callable[..., Any]] = resolve(entry)
        if not hasattr(self._operations, "items"):
            kind = type(self._operations).__name__
            raise TypeError(f"{entry} is a {kind}, not a dict of operation names to functions")
        for name, operation in self._operations.items():
            if not isinstance(name, str) or not callable(operation):
                raise TypeError(f"{entry} must map names to functions, which {name!r} does not")
            if getattr(getattr(operation, "__code__", None), "co_flags", 0) & _CO_COROUTINE:
                # Paid once here, rather than in each run.
                __import__("asyncio")

    def names(self) -> list[str]:
        return list(self._operations)

    def operation(self, name: str) -> Callable[..., Any]:
        if name not in self._operations:
            entry = self.settings["entry"]
            raise LookupError(f"the manifest declares {name!r}, but {entry} has no such key")
        return self._operations[name]


def resolve(reference: str) -> Any:
    """Imports `module:object`."""
    module, _, path = reference.partition(":")
    __import__(module)
    found: Any = sys.modules[module]
    for name in path.split("."):
        found = getattr(found, name)
    return found


def call(function: Callable[..., Any], *arguments: object) -> object:
    """Calls a sync or async function to its end."""
    result = function(*arguments)
    if not hasattr(result, "__await__"):
        return result
    import asyncio

    async def wait() -> object:
        return await result

    return asyncio.run(wait())
