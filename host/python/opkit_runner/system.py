"""Processes and confinement: the system calls that `os` lacks, and what goes with them."""

from __future__ import annotations

import ctypes
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LINUX = sys.platform == "linux"
SIGKILL = 9

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_LANDLOCK_RESTRICT_SELF = 446
_SECCOMP_SET_MODE_FILTER = 1
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def _prctl(option: int, value: int) -> None:
    if LINUX:
        _call("prctl", option, value, 0, 0, 0)


def adopt_orphans(adopt: bool) -> None:
    """Makes this process the one that inherits its descendants when their parents end."""
    _prctl(_PR_SET_CHILD_SUBREAPER, adopt)


def fork(main: Callable[[], object]) -> int:
    """Runs `main` in a child that leads its own session, keeps its orphans and dies with us."""
    own_pid = os.getpid()
    if pid := os.fork():
        return pid
    status = 1
    try:
        os.setsid()
        _prctl(_PR_SET_PDEATHSIG, SIGKILL)
        adopt_orphans(True)
        # We may have died before the child could ask to die with us.
        if os.getppid() == own_pid:
            main()
        status = 0
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        sys.__excepthook__(*sys.exc_info())
    finally:
        os._exit(status)


def kill(pid: int) -> None:
    """Kills a process and the group that it leads, if any."""
    for target in (-pid, pid):
        try:
            os.kill(target, SIGKILL)
        except (ProcessLookupError, PermissionError):
            continue


def end(pid: int) -> int:
    """Kills and reaps a child. Gives its exit code, which is negative for a signal."""
    kill(pid)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def has_children() -> bool:
    if not LINUX:
        return True
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def has_threads() -> bool:
    """Counts native threads too: the folder has a link for each, and `stat` needs no access."""
    return not LINUX or os.stat("/proc/self/task").st_nlink > 3


def redirect_output(log: int) -> None:
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def limit_memory(size: int) -> None:
    if LINUX:
        rlimit_data, rlimit_core = 2, 4
        for resource, wanted in ((rlimit_data, size), (rlimit_core, 0)):
            # This fails only where the hard limit is lower already.
            _libc.setrlimit(resource, (ctypes.c_ulong * 2)(wanted, wanted))


def restrict_files(ruleset: int) -> None:
    """Enters the Landlock ruleset that the host built."""
    _call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def drop_privileges() -> None:
    """Gives up root's capabilities, which would reach around the other restrictions."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    _call("capset", _CAPABILITY_VERSION_3.to_bytes(4, sys.byteorder) + bytes(4), bytes(24))


def restrict_calls(seccomp: int, program_hex: str, flags: int) -> int:
    """Installs a seccomp filter, and gives its listener if `flags` ask for one."""
    program = bytes.fromhex(program_hex)
    code = ctypes.create_string_buffer(program)
    header = (ctypes.c_ulong * 2)(len(program) // 8, ctypes.addressof(code))
    return _call("syscall", seccomp, _SECCOMP_SET_MODE_FILTER, flags, ctypes.addressof(header))
