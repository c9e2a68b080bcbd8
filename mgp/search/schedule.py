"""The schedule of a fit, as data: a list of phases, each of which aims one toolbox at a least-squares problem."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from mgp.noise.base import Noise
from mgp.noise.links import Link
from mgp.rows import Rows
from mgp.search.method import Settings, Setup
from mgp.search.pool import Pool
from mgp.search.working import without_outliers, working_rows


class Aim(NamedTuple):
    """What a phase searches on."""

    rows: Rows
    noise: Noise


class Phase(NamedTuple):
    set_up: Callable[[Rows, Settings], Setup]
    aim: Callable[[Pool], Aim | None]  # None skips the phase
    share: float = 1.0  # Of its toolbox's budget. A toolbox that has run before starts from its last archive.


class Plan(NamedTuple):
    phases: tuple[Phase, ...]
    settings: Settings
    most_rows: int | None  # Of the sample that is searched. The chosen formula is refitted on all the rows.
    has_references: bool = True  # Whether ridge regression competes


class Method(Protocol):
    def check(self) -> None:
        """Refuse impossible settings."""

    def compile(self) -> None:
        """Load the kernels, which is not part of the time allowed."""

    def plan(self, settings: Settings, is_classifier: bool) -> Plan: ...


def at_constant(pool: Pool) -> Aim | None:
    """Aim at what the mean leaves. For classes, that is least squares on their indicators."""
    leader = pool.leader()
    constant = leader and pool.constant(leader.noise)
    return (constant and Aim(working_rows(pool.rows, constant.noise, constant.mean), constant.noise)) or None


def at_leader(pool: Pool, link: Link | None = None) -> Aim | None:
    """Aim at a step of IRLS from the best formula so far, or from the best one under this link."""
    leader = pool.leader(link)
    if leader and not pool.has_link(leader.noise):
        return None if link else at_leader(pool, pool.noises[0].link)
    return (leader and Aim(working_rows(pool.rows, leader.noise, leader.mean), leader.noise)) or None


def at_target(pool: Pool) -> Aim | None:
    """Aim at the target in its own units."""
    leader = pool.leader()
    return (leader and Aim(without_outliers(pool.rows, leader.noise, leader.mean), leader.noise)) or None


def unless_outdone(aim: Callable[[Pool], Aim | None], pool: Pool) -> Aim | None:
    """Skip a phase of the search for terms if a formula that is not plain leads by more than it could make up."""
    leader = pool.leader()
    return None if leader and pool.is_far_ahead_of_plain_formulas(leader) else aim(pool)
