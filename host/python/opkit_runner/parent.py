"""Confines itself, imports the backend once, and forks a worker for each run."""

from __future__ import annotations

import builtins
import gc
import os
import sys

from opkit_runner import failure, system, worker
from opkit_runner.backend import Backend
from opkit_runner.wire import Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opkit_runner.wire import Message


def main(control: int, log: int) -> None:
    host = Wire(control)
    system.redirect_output(log)
    _confine(host)
    request, _ = host.receive()
    _enter_package(request)
    try:
        backend = Backend(request)
    except BaseException as error:
        host.send(failure.report(error, request))
        return
    forkable = _is_forkable(host)
    host.send({"operations": backend.names(), "forkable": forkable})
    if forkable:
        _fork_workers(host, backend)
    else:
        _, (channel, log) = host.receive()
        host.send({"pid": os.getpid()})
        worker.main(backend, None, channel, log)


def _confine(host: Wire) -> None:
    request, _ = host.receive()
    system.limit_memory(request["memory"])
    if "seccomp" in request:
        system.drop_privileges()
        listeners = _filter_calls(request["seccomp"])
        host.send({}, listeners)
        for listener in listeners:
            os.close(listener)
        _, (ruleset,) = host.receive()
        system.restrict_files(ruleset)
    host.send({})


def _filter_calls(seccomp: Message) -> list[int]:
    """Gives the descriptor that the host answers the filtered calls on, if there can be one."""
    try:
        return [system.restrict_calls(seccomp["number"], seccomp["asking"], seccomp["flags"])]
    except OSError:
        # A process can have one listener, and some containers have taken it.
        system.restrict_calls(seccomp["number"], seccomp["refusing"], 0)
        return []


def _enter_package(request: Message) -> None:
    os.environ.clear()
    os.environ.update(request["environment"])
    os.chdir(request["root"])
    sys.argv[1:] = []
    sys.path.insert(0, request["root"])
    if request["site"]:
        import site

        site.addsitedir(request["site"])
    # `site` would have added these.
    vars(builtins).update(exit=sys.exit, quit=sys.exit)


def _is_forkable(host: Wire) -> bool:
    """A fork has no copy of threads or children, and shares each open file's position."""
    gc.collect(1)
    open_files = (fd for fd in range(3, 32) if fd != host.fileno() and _is_open(fd))
    return not (system.has_threads() or system.has_children() or any(open_files) or _has_generator())


def _has_generator() -> bool:
    """Each fork would draw the same numbers from it. Only `random`'s own is seeded anew."""
    if "numpy.random" in sys.modules:
        return True
    if not (random := sys.modules.get("random")) or not hasattr(random, "SystemRandom"):
        return False
    generators = (each for each in gc.get_objects() if issubclass(type(each), random.Random))
    return any(each is not random._inst and not isinstance(each, random.SystemRandom) for each in generators)


def _is_open(fd: int) -> bool:
    try:
        os.fstat(fd)
    except OSError:
        return False
    return True


def _fork_workers(host: Wire, backend: Backend) -> None:
    # What a worker leaves behind must go to the supervisor, which kills it.
    system.adopt_orphans(False)
    # A collection in a worker would otherwise touch, and so copy, every page.
    gc.freeze()
    workers: dict[int, int] = {}
    while True:
        request, fds = host.receive()
        if request["type"] == "fork":
            workers[request["id"]] = pid = _fork_worker(host, backend, request["tmp"], fds)
            host.send({"pid": pid})
        else:
            ended = workers.pop(request["id"], None)
            host.send({"status": None if ended is None else system.end(ended)})


def _fork_worker(host: Wire, backend: Backend, tmp: str, fds: list[int]) -> int:
    def become_worker() -> None:
        host.close()
        channel, log, *rulesets = fds
        for ruleset in rulesets:
            system.restrict_files(ruleset)
        worker.main(backend, tmp, channel, log)

    pid = system.fork(become_worker)
    for fd in fds:
        os.close(fd)
    return pid
