"""Calls to the host from any number of threads, over one channel."""

from __future__ import annotations

import _thread

from opkit_runner.wire import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opkit_runner.wire import Message, Wire

# A run that reports often waits for the host only once in so many reports.
_REPORTS_AHEAD = 100
# No shorter message can be too large or too deep, so the host would not refuse it.
_SHORT_BYTES = 256


class Calls:
    """One caller at a time reads for all, and hands the job on when its own reply has come.

    A reader thread would be simpler, but would cost every run its start and make `fork` unsafe.
    """

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._sending = _thread.allocate_lock()
        self._state = _thread.allocate_lock()
        self._last_id = 0
        self._reports = 0
        self._has_reader = False
        self._sleepers: dict[int, _thread.LockType] = {}
        self._replies: dict[int, Message] = {}

    def send(self, message: Message) -> None:
        with self._sending:
            self._wire.send(message)

    def exchange(self, request: Message) -> Message:
        with self._sending:
            self._last_id = call_id = self._last_id + 1
            line = encode({**request, "id": call_id})
            if request["type"] == "progress":
                self._reports += 1
                is_frequent = self._reports > _REPORTS_AHEAD and self._reports % _REPORTS_AHEAD
                if is_frequent and len(line) <= _SHORT_BYTES:
                    self._wire.send(request)
                    return {"ok": None}
            self._wire.send_line(line)
        alarm = _thread.allocate_lock()
        with self._state:
            if call_id in self._replies:
                return self._replies.pop(call_id)
            if self._has_reader:
                alarm.acquire()
                self._sleepers[call_id] = alarm
            self._has_reader = True
        alarm.acquire()
        if call_id not in self._replies:
            self._read_until(call_id)
        return self._replies.pop(call_id)

    def _read_until(self, call_id: int) -> None:
        try:
            while call_id not in self._replies:
                reply, _ = self._wire.receive()
                with self._state:
                    self._replies[reply["id"]] = reply
                    if reply["id"] in self._sleepers:
                        self._sleepers.pop(reply["id"]).release()
        finally:
            with self._state:
                if self._sleepers:
                    self._sleepers.popitem()[1].release()
                else:
                    self._has_reader = False
