"""One run: waits for its start, calls the operation and reports how it ended."""

from __future__ import annotations

import _io
import gc
import os
import sys

from opkit import Context, _host

from opkit_runner import failure, system
from opkit_runner.backend import call, resolve
from opkit_runner.calls import Calls
from opkit_runner.wire import Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opkit_runner.backend import Backend
    from opkit_runner.wire import Message


def main(backend: Backend, tmp: str | None, channel: int, log: int) -> None:
    wire = Wire(channel)
    system.redirect_output(log)
    if tmp:
        os.environ["TMPDIR"] = tmp
        if backend.settings["confined"]:
            os.environ["HOME"] = tmp
        if "tempfile" in sys.modules:
            vars(sys.modules["tempfile"])["tempdir"] = None
    calls = Calls(wire)
    own_pid = os.getpid()

    def disconnect() -> None:
        _host.exchange = None
        wire.close()

    # The host learns of a crash when the channel closes, so no child may keep it open.
    os.register_at_fork(after_in_child=disconnect)

    start, _ = wire.receive()
    try:
        if start["type"] == "start":
            _host.exchange = calls.exchange
            result = _operate(backend, start)
        else:
            result = _migrate(start)
        if os.getpid() == own_pid:
            _finish(calls, {"type": "result", "value": result})
    except BaseException as error:
        report = failure.report(error, {**backend.settings, **start})
        if os.getpid() == own_pid:
            _finish(calls, report)


def _operate(backend: Backend, start: Message) -> object:
    context = Context(
        start["instance_id"],
        start["run_id"],
        start["project"],
        start["files"],
        backend.settings["capabilities"],
    )
    return call(backend.operation(start["operation"]), start["input"], context)


def _migrate(start: Message) -> object:
    value = start["value"]
    for reference in start["steps"]:
        value = call(resolve(reference), value)
        if value is None:
            raise TypeError(f"{reference} returned None; a migration returns the new value")
    return value


def _finish(calls: Calls, outcome: Message) -> None:
    if "logging" in sys.modules:
        sys.modules["logging"].shutdown()
    _flush_files()
    calls.send({**outcome, "children": system.has_children()})


def _flush_files() -> None:
    """Python would do this on its way out, which a run never takes."""
    buffered = (_io.TextIOWrapper, _io.BufferedWriter, _io.BufferedRandom)
    for each in gc.get_objects():
        try:
            # A pipe's reader might never make room.
            if type(each) in buffered and each.seekable():
                each.flush()
        except (OSError, ValueError):
            continue
