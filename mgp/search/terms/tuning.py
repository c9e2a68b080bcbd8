"""The tunable numbers of the search for plain formulas."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Budgets are those of an effort of 1. Freedom is in nats of log-likelihood, as in Akaike's criterion."""

    evaluations: int = 400
    patience: int = 60  # Evaluations without progress
    population_size: int = 3
    crossover_rate: float = 0.05
    most_rows: int = 10_000
    most_terms: int = 80

    selection_freedom: float = 1.0  # Times the log of the number of things that one was chosen from
    shape_freedom: float = 0.7
    parameter_freedom: float = 1.5
    level_freedom: float = 0.3
    node_price: float = 0.0002  # In log error
    strictness: float = 0.8  # A term is dropped if it gains less than this share of its price.

    adaptivity: float = 0.25
    peak_power: float = 1.0
    shrinkage: float = 1.0

    least_support: float = 6.0
    most_extrapolation: float = 3.0
    margin: float = 0.1  # New rows are expected this share of an input's range beyond each end.
