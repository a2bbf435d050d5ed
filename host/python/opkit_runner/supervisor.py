"""Forks parents, and kills whatever outlives its run or the host.

A live worker keeps its own orphans, so any child of the supervisor that is not a parent was left
by something that has ended. `setsid` and double forks make no difference to that.
"""

from __future__ import annotations

import os
import sys

from opkit_runner import parent, system
from opkit_runner.wire import Wire


def main() -> None:
    sys.dont_write_bytecode = True
    # Whatever the host itself inherited would be open to every backend.
    os.closerange(3, 2**20)
    host = Wire(os.dup(0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    system.adopt_orphans(True)
    parents: dict[int, int] = {}
    try:
        _serve(host, parents)
    except (EOFError, ConnectionError):
        pass
    finally:
        for pid in parents.values():
            system.end(pid)
        _sweep(keep=set())
        _remove(sys.argv[1])
    os._exit(0)


def _serve(host: Wire, parents: dict[int, int]) -> None:
    while True:
        request, fds = host.receive()
        match request["type"]:
            case "describe":
                host.send(_describe())
            case "fork":
                parents[request["id"]] = pid = _fork_parent(host, fds)
                host.send({"pid": pid})
            case "end":
                ended = parents.pop(request["id"], None)
                status = None if ended is None else system.end(ended)
                _sweep(keep=set(parents.values()))
                host.send({"status": status})
            case "sweep":
                _sweep(keep=set(parents.values()))
                host.send({})


def _describe() -> dict[str, object]:
    return {
        "executable": sys.executable,
        "version": sys.version.split()[0],
        "prefix": sys.base_prefix,
        "path": sys.path,
    }


def _fork_parent(host: Wire, fds: list[int]) -> int:
    def become_parent() -> None:
        host.close()
        parent.main(*fds)

    pid = system.fork(become_parent)
    for fd in fds:
        os.close(fd)
    return pid


def _sweep(keep: set[int]) -> None:
    while orphans := set(_children(os.getpid())) - keep:
        # Killing from the top in one pass outruns a tree that is still forking.
        tree = list(orphans)
        for pid in tree:
            tree += _children(pid)
            system.kill(pid)
        for pid in orphans:
            os.waitpid(pid, 0)


def _children(pid: int) -> list[int]:
    try:
        with open(f"/proc/{pid}/task/{pid}/children", "rb") as file:
            return [int(child) for child in file.read().split()]
    except OSError:
        return []


def _remove(scratch: str) -> None:
    try:
        for folder, folders, files in os.walk(scratch, topdown=False):
            for name in files + [name for name in folders if os.path.islink(f"{folder}/{name}")]:
                os.unlink(f"{folder}/{name}")
            os.rmdir(folder)
    except OSError:
        return
