import numpy as np
import pytest
from scipy import stats

from mgp.noise.classes import Bernoulli
from mgp.noise.regression import NOISES, Normal, Poisson, Relative, Robust
from mgp.rows import Rows

RNG = np.random.default_rng(0)
MEAN, SHARES = RNG.uniform(20, 60, (1, 4000)), np.full(4000, 1 / 4000)


@pytest.mark.parametrize(
    "noise", [Normal(2.0), Robust(2.0), Relative(), Poisson(), Bernoulli()], ids=lambda each: each.name
)
def test_the_working_problem_has_the_deviances_gradient(noise):
    y = np.array([[0.0, 1, 1]]) if isinstance(noise, Bernoulli) else np.array([[1.0, 3, 40]])
    scores = np.array([[0.5, 1.2, 2.0]])
    response, root_weights = noise.working(y, noise.link.mean(scores))
    above, below = (noise.deviance(y, noise.link.mean(scores + step)) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(2 * root_weights**2 * (scores - response), (above - below) / 2e-6, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "distribution"),
    [
        ("normal", stats.norm(MEAN, 3)),
        ("robust", stats.t(4, MEAN, 0.5)),
        ("relative", stats.gamma(25, scale=MEAN / 25)),
        ("poisson", stats.poisson(MEAN)),
    ],
)
def test_losses_are_log_likelihoods_so_that_the_true_model_has_the_least(name, distribution):
    y = 1.0 * distribution.rvs(MEAN.shape, random_state=1)
    losses = {}
    for other, kind in NOISES.items():
        noise = kind.of(y, SHARES).updated(y, MEAN, SHARES)
        losses[other] = noise.losses(y, noise.deviance(y, MEAN)[0], SHARES).mean()
    log_density = distribution.logpmf if name == "poisson" else distribution.logpdf
    assert losses[name] == pytest.approx(-log_density(y).mean(), abs=0.005)
    assert min(losses, key=losses.get) == name


def test_a_few_wild_rows_call_for_the_robust_model_and_heavy_tails_do_not():
    def is_called_for(residuals):
        y, mean = residuals[None], np.zeros((1, len(residuals)))
        rows = Rows(mean, y, np.ones(y.size), np.ones(y.size))
        return Robust().updated(y, mean, rows.shares).is_called_for(rows, mean)

    normal = RNG.normal(size=300)
    assert is_called_for(np.r_[normal, 40]) and is_called_for(np.r_[normal, RNG.uniform(15, 90, 15)])
    assert not is_called_for(normal)
    assert not any(is_called_for(np.random.default_rng(seed).lognormal(0, 0.8, 300) - 1) for seed in range(10))
