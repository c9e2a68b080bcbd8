"""The default search's tunable numbers. ``python -m benchmarks.ablation`` measures what any of them buys."""

from typing import NamedTuple


class TermTuning(NamedTuple):
    """The search for plain formulas. Freedom is in nats of log-likelihood, as in Akaike's criterion."""

    evaluations: int = 400
    patience: int = 30  # Evaluations without progress, on a small table
    dense_share: float = 0.08  # Of the budget, added for the stage that starts from many linear terms
    population_size: int = 3
    crossover_rate: float = 0.05
    most_terms: int = 80  # Half as many if there are several targets, each of which repeats them

    selection_freedom: float = 0.6  # Times the log of the number of things that one was chosen from
    shape_freedom: float = 0.7  # For a curve in place of a line
    parameter_freedom: float = 1.5  # For a knot, scale or offset
    ridge_freedom: float = 0.1  # For each term, whose ridge is fitted too
    level_freedom: float = 0.3  # For one more level in a group
    node_price: float = 0.0002  # In log error. It is below the choice's, so that the front reaches past the winner.
    most_node_nats: float = 0.25  # The most that this may come to on a long table
    strictness: float = 0.8  # A term is dropped if it gains less than this share of its price.

    adaptivity: float = 0.25  # From 0, where all terms share one prior variance, to 1, where each has its own
    peak_power: float = 1.0  # A term's prior variance falls with this power of its peak.
    cancellation_ridge: float = 1.5e-4  # Times the error and the square of a term's peak

    least_support: float = 6.0  # The effective number of observations that a term must rest on
    margin: float = 0.05  # New rows are expected this share of an input's range beyond each end,
    tail_growth: float = 1.0  # and this many times the length of the tail there.
    most_extrapolation: float = 5.0  # A term's peak on those rows, over that on the training rows, for each factor
    extrapolation_price: float = 0.5  # Nats for a term that strays there by more than the noise
    odd_row_share: float = (
        0.025  # Of new rows, expected to have one odd value. Passing the targets' range there is error.
    )
    long_tail: float = 1.4  # Times a normal sample's. An input with a longer one is also tried with its tails drawn in.


class Tuning(NamedTuple):
    """Budgets are for an effort of 1."""

    most_rows: int = 10_000  # Of the sample that is searched
    terms: TermTuning = TermTuning()

    # The choice. Losses are in nats.
    price_of_a_node: float = 0.0003  # For each observation: what readability is worth
    readable_size: int = 40  # In nodes. A longer formula is read a term at a time,
    share_for_further_nodes: float = 0.65  # so each further node costs this share of the price.
    longest_reference: int = 160  # A linear model is read as a table: only one class's nodes count, and up to these.
    price_of_a_knot: float = 0.02  # The same, for a formula that is not plain
    price_of_freedom: float = 1.0  # What a degree of freedom that the search spent hides from leave-one-out
    freedom_of_a_law: float = 1.7  # For each unit of its complexity
    freedom_of_a_curve: float = 1.3  # The same with one input, where the forms of one complexity are few and alike
    standard_errors: float = 0.25  # A smaller formula wins from this far behind the best.
    short_enough: int = 20  # In nodes. Among formulas this short, only the cost counts.
    # One that was not searched for wins from this many, times the kurtosis factor.
    trust_on_a_curve: float = 0.75
    trust_on_a_table: float = 1.25  # More than two inputs offer more patterns that are only chance.
    margin_of_a_noise: float = 3.0  # By which another noise model must beat the normal one
    # A classifier's loss falls far less for a visible gain in accuracy, and a search hides less of it.
    share_of_length_for_classes: float = 0.3
    share_of_freedom_for_classes: float = 0.65
    lead_over_terms: float = 0.1  # For each observation. The search for terms does not go on from further behind.
    near_exact: float = 3e-3  # The share of the variance left, under which a sum of terms is also tried as a law

    # The search for features. Its budget counts work: it halves at the rows that double an evaluation's cost.
    evaluations: int = 36_000
    rows_that_double_the_cost: int = 4500
    patience: int = 5000  # Evaluations without a fall in log error of `least_progress`
    least_progress: float = 0.005
    restarts: int = 2  # If the best formula is long and yet fits closely, it often stands in for a shorter one.
    size_of_an_approximation: int = 42
    close_fit: float = 0.1  # As a share of the variance
    population_size: int = 48
    crossover_rate: float = 0.08
    max_size: int = 160
    max_features: int = 24
    max_depth: int = 12
    adaptivity: float = 1.25  # Multiplies the freedom that the search is taken to have spent
    adaptivity_of_a_doubling: float = 0.1  # Of the effort. The best of more tries has fitted more noise.
    adaptivity_for_classes: float = 2.0  # A tuned step can part a few rows exactly, and with boundless confidence.
    least_gain: float = 3.0  # In log error times observations, for each node that a child adds to its parent
    tuning_steps: int = 6
    shrinkage: float = 0.02  # The ridge, as a multiple of the training error
    natural_share: float = 0.4  # Of the mutations, which read inputs from their own zero
    shaped_share: float = 0.7  # Of the guided ones, which also screen steps, hinges and logarithms
    # The mutations' shares
    drop: float = 7
    sprout: float = 3
    wrap: float = 10
    swap: float = 6
    hoist: float = 8
    offset: float = 4
    link: float = 7
    insert_power: float = 10
    add_feature: float = 5
    add_product: float = 6
    insert_term: float = 12
    insert_factor: float = 8

    def for_classes(self) -> Tuning:
        return self._replace(
            price_of_a_node=self.price_of_a_node * self.share_of_length_for_classes,
            adaptivity=self.adaptivity_for_classes,
            price_of_a_knot=self.price_of_a_knot * self.share_of_length_for_classes,
            price_of_freedom=self.price_of_freedom * self.share_of_freedom_for_classes,
        )
