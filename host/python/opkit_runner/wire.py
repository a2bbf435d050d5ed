"""Lines of JSON over a Unix socket, with file descriptors attached."""

from __future__ import annotations

import _json
import _socket
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, NoReturn

    Message = dict[str, Any]

_MAX_FDS = 8


# `json` imports `re`, which takes as long as starting Python; its C core needs neither.
class _Parsing:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = _json.make_scanner(_Parsing)  # type: ignore[arg-type]


def _reject(value: object) -> NoReturn:
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def encode(message: Message) -> bytes:
    encoder = _json.make_encoder({}, _reject, _json.encode_basestring, None, ":", ",", False, False, False)
    return "".join([*encoder(message, 0), "\n"]).encode()


class Wire:
    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, fd)
        self._socket.setblocking(True)
        self._buffer = bytearray()

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, message: Message, fds: Sequence[int] = ()) -> None:
        self.send_line(encode(message), fds)

    def send_line(self, line: bytes, fds: Sequence[int] = ()) -> None:
        if fds:
            packed = b"".join(fd.to_bytes(4, sys.byteorder) for fd in fds)
            rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)
            line = line[self._socket.sendmsg([line], [rights]) :]
        if line:
            self._socket.sendall(line)

    def receive(self) -> tuple[Message, list[int]]:
        """Blocks for the next message; raises `EOFError` once the host has let go."""
        fds: list[int] = []
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            data, rights, _, _ = self._socket.recvmsg(65536, _socket.CMSG_SPACE(4 * _MAX_FDS))
            if not data:
                raise EOFError
            self._buffer += data
            for _, _, packed in rights:
                fds += memoryview(packed).cast("i")
        for fd in fds:
            os.set_inheritable(fd, False)
        line = self._buffer[:end].decode()
        del self._buffer[: end + 1]
        return _scan(line, 0)[0], fds
