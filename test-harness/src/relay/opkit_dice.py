"""Seeds what `random` and `secrets` draw in a run, so that a case goes the same way each time.

A generator that the app seeds itself is left alone, and so are long tokens, which never agree by chance.
"""

from __future__ import annotations

import _random
import os
import sys

from opkit_runner import worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opkit_runner.backend import Backend
    from opkit_runner.calls import Calls
    from opkit_runner.wire import Message

MOST_BITS = 32


class Dice:
    def __init__(self) -> None:
        self.source = _random.Random()
        self.shift = 0.0
        self.rolls = 0

    def roll(self) -> float:
        self.rolls += 1
        return (self.source.random() + self.shift) % 1


dice = Dice()


class Generator(_random.Random):
    """Takes the place of the class that `random.Random` is built on."""

    is_seeded = False

    def __init_subclass__(cls: Any) -> None:
        # The original draws again when it is out of range, after which opposite rolls may agree.
        original = cls._randbelow_with_getrandbits

        def below(self: Generator, bound: int) -> int:
            is_own = self.is_seeded or bound > 2**MOST_BITS
            return int(original(self, bound) if is_own else dice.roll() * bound)

        cls._randbelow = cls._randbelow_with_getrandbits = below

    def seed(self, seed: object = None, /) -> None:
        self.is_seeded = seed is not None
        super().seed(seed)

    def setstate(self, state: Any, /) -> None:
        self.is_seeded = True
        super().setstate(state)

    def random(self) -> float:
        return super().random() if self.is_seeded else dice.roll()

    def getrandbits(self, bits: int, /) -> int:
        is_own = self.is_seeded or not 0 <= bits <= MOST_BITS
        return super().getrandbits(bits) if is_own else int(dice.roll() * 2**bits)


def install() -> None:
    """The harness adds `dice` to a run's first message, and takes `rolls` from its last."""
    operate, finish = worker._operate, worker._finish

    def operate_with_dice(backend: Backend, start: Message) -> object:
        dice.source.seed(hash((start["operation"], start["dice"]["seed"])))
        dice.shift = start["dice"]["shift"]
        return operate(backend, start)

    def finish_with_rolls(calls: Calls, outcome: Message) -> None:
        # NumPy has dice of its own, which can be neither seeded nor counted here.
        finish(calls, {**outcome, "rolls": dice.rolls + ("numpy.random" in sys.modules)})

    worker._operate, worker._finish = operate_with_dice, finish_with_rolls
    vars(_random)["Random"] = Generator
    os.register_at_fork(after_in_child=dice.source.seed)
