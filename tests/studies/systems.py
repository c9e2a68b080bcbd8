"""Systems that stand in for searches, and misbehave on request."""

import os
import random
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from mgp.problems import parity, random_rational

PROBLEMS = {"parity": parity(3), "curve": random_rational(0)}


@dataclass(frozen=True)
class Dice:
    """Its result depends on the seed alone."""

    scale: float = 1.0
    seconds: float = 0.0

    def run(self, problem, seed):
        time.sleep(self.seconds)
        draw = random.Random(seed).random()
        return SimpleNamespace(success=draw > 0.5, nbrf=self.scale * draw, evaluations=len(problem.y))


@dataclass(frozen=True)
class Raising(Dice):
    def run(self, problem, seed):
        if problem.kind == "boolean":
            raise ArithmeticError("=no luck")
        return super().run(problem, seed)


@dataclass(frozen=True)
class Dying(Dice):
    """Kills its process for as long as it can take a file from the folder `lives`."""

    lives: str = ""

    def run(self, problem, seed):
        for life in Path(self.lives).iterdir():
            if seed % 3 == 0:
                life.unlink(missing_ok=True)
                os._exit(1)
        return super().run(problem, seed)


class Counting:
    calls = 0

    def run(self, problem, seed):
        self.calls += 1
        return SimpleNamespace(success=True, nbrf=0, evaluations=self.calls)


class Holder:
    def run(self, problem, seed):
        return SimpleNamespace(success=True, nbrf=self.function(1), evaluations=1)


def holding_a_function(factor):
    system = Holder()
    system.function = lambda x: factor * x
    return system


@dataclass(frozen=True)
class Returning:
    """Returns what it was given."""

    result: object

    def run(self, problem, seed):
        return self.result
