"""Stands in for the host's Python: hands the host's socket to the relay, then carries on as Python.

Running the host's script in this same process saves a second start of the interpreter.
"""

import _socket
import os
import sys


def divert_socket() -> None:
    relay = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    relay.connect(os.path.join(os.path.dirname(__file__), "socket"))
    standard_input = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, bytes(4))
    relay.sendmsg([os.getpid().to_bytes(4, "big")], [standard_input])
    os.dup2(relay.fileno(), 0)
    relay.close()


if __name__ == "__main__":
    divert_socket()
    # The interpreter's options come first; this process was started with their like.
    while not sys.argv[0].endswith("boot.py"):
        del sys.argv[0]
    sys.path.append(os.path.dirname(sys.argv[0]))
    import opkit_dice
    import opkit_pauses

    opkit_dice.install()
    opkit_pauses.install()
    # As `-I` would have it, this script's folder is not importable. The host's script adds its own.
    del sys.path[0], sys.path[-1]
    with open(sys.argv[0], "rb") as script:
        code = compile(script.read(), sys.argv[0], "exec")
    exec(code, {"__name__": "__main__", "__file__": sys.argv[0]})
