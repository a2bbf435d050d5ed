"""Skips a run's pauses. It moves only when it is let, so they change nothing but how long each case takes."""

import sys
import time

from opkit_runner import backend, system

# A run that sleeps for longer than this in all is taken to sleep for ever, and really does.
MOST_SECONDS_SKIPPED = 300.0
SHORT = 0.001

real_sleep = time.sleep
skipped = 0.0


def skip(seconds: float) -> bool:
    """A run with threads or children may be waiting for those."""
    global skipped
    if (
        seconds <= SHORT
        or skipped + seconds > MOST_SECONDS_SKIPPED
        or system.has_threads()
        or system.has_children()
    ):
        return False
    skipped += seconds
    return True


def sleep(seconds: float, /) -> None:
    real_sleep(SHORT if skip(seconds) else seconds)


def hurry_event_loops() -> None:
    """A loop that would only wait for its next timer finds that the time has come."""
    import asyncio
    import selectors

    class Selector(selectors.DefaultSelector):
        def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
            ready = super().select(0)
            return ready if ready or (timeout and skip(timeout)) else super().select(timeout)

    class Loop(asyncio.SelectorEventLoop):
        def time(self) -> float:
            return super().time() + skipped

    vars(asyncio.events)["new_event_loop"] = lambda: Loop(Selector())


def install() -> None:
    # Like the original, it must not turn into a method when a class holds it.
    vars(time)["sleep"] = staticmethod(sleep)
    load = backend.Backend.__init__

    def load_and_hurry(self: backend.Backend, settings: dict[str, object]) -> None:
        load(self, settings)
        if "asyncio" in sys.modules:
            hurry_event_loops()

    backend.Backend.__init__ = load_and_hurry  # type: ignore[method-assign]
