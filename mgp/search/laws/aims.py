"""When a law has made the longer searches needless."""

from collections.abc import Callable

from mgp.noise.regression import RegressionNoise
from mgp.program.expression import columns_used
from mgp.search.laws.table import LawTable
from mgp.search.pool import Pool
from mgp.search.proposal import Law
from mgp.search.schedule import Aim

_MOST_NODES = 40
_ROWS_FOR_ONE_INPUT = 30  # To show a pattern in the residuals. It takes twice as many for each further input.


def unless_settled(aim: Callable[[Pool], Aim | None], pool: Pool) -> Aim | None:
    """Skip a phase if the best formula is a short law that leaves only noise."""
    leader = pool.leader()
    if (
        not (leader and isinstance(leader.proposal, Law) and isinstance(leader.noise, RegressionNoise))
        or leader.size > _MOST_NODES
    ):
        return aim(pool)
    table, columns = LawTable(pool.rows), columns_used(leader.expressions[0])
    used = [place for place, column in enumerate(table.columns) if column in columns]
    has_power = table.width <= 2 or table.length >= min(_ROWS_FOR_ONE_INPUT * 2 ** (len(used) - 1), 1000)
    is_settled = has_power and used and not table.shows_pattern((pool.rows.targets - leader.mean)[0], used)
    return None if is_settled and pool.unexplained(leader) < 0.5 else aim(pool)
