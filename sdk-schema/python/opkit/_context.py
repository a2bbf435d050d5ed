"""The second argument of every operation."""

from __future__ import annotations

import os
import time

from opkit import _host, _project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from pathlib import Path
    from typing import Any, TypedDict

    class Document(TypedDict):
        version: int
        value: Any

    class WrittenFile(TypedDict):
        path: str
        bytes: int


class Context:
    """One run's way to its host. Every member may be used from any thread."""

    __slots__ = ("_capabilities", "_files", "instance_id", "project_path", "run_id")

    instance_id: str
    run_id: str
    project_path: str
    """The project's folder; empty in global scope."""

    def __init__(
        self, instance_id: str, run_id: str, project_path: str, files: str, capabilities: list[str]
    ) -> None:
        self.instance_id = instance_id
        self.run_id = run_id
        self.project_path = project_path
        self._files = files
        self._capabilities = capabilities

    def progress(self, value: object) -> None:
        """Emits a `progress` event with any JSON value."""
        _host.call("progress", value=value)

    def ask(self, question: object, *, schema: Mapping[str, Any] | None = None) -> Any:
        """Blocks until someone answers with JSON that fits `schema`, and returns the answer."""
        return _host.call("ask", question=question, schema=schema)

    def load(self) -> Document:
        """The document that the page sees. Needs `storage.app`."""
        document: Document = _host.call("load")
        return document

    def save(self, value: object, *, expected_version: int) -> Document:
        """Stores `value`; raises `ValueError` if the version has moved on. Needs `storage.app`."""
        try:
            document: Document = _host.call("save", value=value, expected_version=expected_version)
        except _host.RefusedError as conflict:
            raise ValueError(str(conflict)) from None
        return document

    def update(self, function: Callable[[Any], object]) -> Document:
        """Loads, applies `function` and saves, again whenever someone else saved in between.

        `function` takes the stored value and returns the new one, or changes it in place and
        returns `None`. It may run more than once. Needs `storage.app`.
        """
        conflicts = 0
        while True:
            document = self.load()
            changed = function(document["value"])
            if self._is_by_product(changed, document):
                raise TypeError(
                    "update() was given a function that changes the state and returns something else, "
                    "as pop() does: return None, or the whole new state"
                )
            value = document["value"] if changed is None else changed
            try:
                saved: Document = _host.call("save", value=value, expected_version=document["version"])
            except _host.RefusedError:
                conflicts += 1
                # A random pause of up to 64 ms keeps rival runs from colliding again.
                time.sleep(os.urandom(1)[0] / 256 * 2 ** min(conflicts, 6) / 1000)
            else:
                return saved

    def read_file(self, relative: str | os.PathLike[str]) -> str:
        """The text of a UTF-8 file in the project. Needs `files.project.read`."""
        return _project.read(self._project("files.project.read"), os.fspath(relative))

    def list_files(self, glob: str = "**/*") -> list[str]:
        """The project's files that match, as sorted relative paths. Needs `files.project.read`.

        `*` stays within a folder and `**/` crosses any number of them. `.git` is left out.
        """
        return _project.find(self._project("files.project.read"), glob)

    def write_file(self, relative: str | os.PathLike[str], text_or_bytes: str | bytes) -> WrittenFile:
        """Replaces a project file atomically, making its folders. Needs `files.project.write`."""
        root = self._project("files.project.write")
        data = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        return {"path": _project.write(root, os.fspath(relative), data), "bytes": len(data)}

    @property
    def files(self) -> Path:
        """This instance's own folder, for results too large for an event. Needs `storage.files`."""
        from pathlib import Path

        self._require("storage.files")
        return Path(self._files)

    def _is_by_product(self, returned: object, edited: Document) -> bool:
        """Whether saving `returned` would replace the whole state with what `pop()` or the like gave."""
        state = edited["value"]
        if returned is None or returned is state or not isinstance(state, dict):
            return False
        if isinstance(returned, dict) and (not returned or not state.keys().isdisjoint(returned)):
            return False
        stored = self.load()
        return stored["version"] == edited["version"] and stored["value"] != state

    def _require(self, capability: str) -> None:
        if capability not in self._capabilities:
            raise PermissionError(f'this needs "{capability}" in the manifest\'s capabilities')

    def _project(self, capability: str) -> str:
        self._require(capability)
        if not self.project_path:
            raise PermissionError('there is no project: this needs "scope": "project"')
        return os.path.realpath(self.project_path)
