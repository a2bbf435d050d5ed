"""Files in the project. These run in the confined process, so no link can lead them further."""

from __future__ import annotations

import os

from opkit import _host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def read(root: str, relative: str) -> str:
    with open(_inside(root, relative), "rb") as file:
        data = file.read()
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        error.reason += f" in {relative}"
        raise


def write(root: str, relative: str, data: bytes) -> str:
    path = _inside(root, relative)
    name = os.path.relpath(path, root)
    if ".git" in f"{relative}/{name}".lower().split("/"):
        raise PermissionError(f"{relative} is inside .git, which write_file never changes")
    if os.path.isdir(path):
        raise IsADirectoryError(f"{relative} is a folder")
    content = memoryview(data)
    # The host agrees first, so that a run which has been stopped starts no write.
    _host.call("write", path=name)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".opkit-{os.urandom(6).hex()}.tmp")
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else None
    created = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else mode)
    with open(created, "wb") as file:
        try:
            if mode is not None:
                _restore_mode(file.fileno(), mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            os.replace(draft, path)
        except BaseException:
            os.unlink(draft)
            raise
    return name


def _restore_mode(descriptor: int, mode: int) -> None:
    """Gives back what the umask took. Where a container refuses, the file is only less open."""
    try:  # noqa: SIM105, since importing contextlib would slow each run
        os.fchmod(descriptor, mode)
    except PermissionError:
        pass


def find(root: str, glob: str) -> list[str]:
    segments = [segment for segment in glob.split("/") if segment not in ("", ".")]
    if os.path.isabs(glob) or ".." in segments:
        raise PermissionError(f"{glob} leads outside the project")
    if not segments:
        raise ValueError("the pattern is empty; '**/*' matches every file")
    if segments[-1] == "**":
        segments.append("*")
    return sorted(set(_matches(root, "", segments)))


def _matches(root: str, folder: str, segments: list[str]) -> Iterator[str]:
    from fnmatch import fnmatchcase

    try:
        entries = [entry for entry in os.scandir(f"{root}/{folder}") if entry.name != ".git"]
    except (PermissionError, FileNotFoundError):
        return
    first, *rest = segments
    if first == "**":
        yield from _matches(root, folder, rest)
    for entry in entries:
        if not fnmatchcase(entry.name, first):
            continue
        if entry.is_symlink() and (first == "**" or not _holds(root, os.path.realpath(entry))):
            continue
        if rest and entry.is_dir():
            yield from _matches(root, f"{folder}{entry.name}/", segments if first == "**" else rest)
        elif not rest and entry.is_file():
            yield folder + entry.name


def _inside(root: str, relative: str) -> str:
    path = os.path.realpath(os.path.join(root, relative))
    if not _holds(root, path):
        raise PermissionError(f"{relative} is outside the project")
    return path


def _holds(root: str, path: str) -> bool:
    return os.path.commonpath([root, path]) == root
