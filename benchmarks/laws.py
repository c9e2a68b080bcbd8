"""Recover textbook laws from 500 rows with two irrelevant columns."""

import argparse
import time
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy

from benchmarks.protocol import count_nodes
from mgp import FeatRegressor, InputWarning

ROWS = 500


class Law(NamedTuple):
    name: str
    formula: str
    ranges: dict[str, tuple[float, float]] = {}  # noqa: RUF012 - An input not named here runs from 1 to 5.


LAWS = (
    Law("Newton's second law", "m*a"),
    Law("Ohm's law", "V/R", {"V": (1, 24), "R": (10, 200)}),
    Law("kinetic energy", "m*v**2/2", {"v": (-10, 10)}),
    Law("potential energy", "9.81*m*h"),
    Law("ideal gas", "8.314*n*T/V", {"T": (250, 400), "V": (0.01, 0.1)}),
    Law("gravitation", "6.674e-11*M*m/r**2", {"M": (1e23, 1e25), "m": (100, 1000), "r": (4e6, 2e7)}),
    Law("centripetal force", "m*v**2/r"),
    Law("volume of a sphere", "4*pi*r**3/3"),
    Law("Stefan-Boltzmann", "5.67e-8*A*T**4", {"T": (200, 1000)}),
    Law("Poiseuille flow", "pi*p*r**4/(8*mu*L)"),
    Law("drag", "rho*v**2*A/2"),
    Law("pendulum", "2*pi*sqrt(L/g)", {"L": (0.2, 3), "g": (1.6, 25)}),
    Law("Kepler's third law", "sqrt(a**3/M)"),
    Law("escape speed", "sqrt(2*G*M/r)"),
    Law("LC resonance", "1/(2*pi*sqrt(L*C))", {"L": (1e-3, 1e-2), "C": (1e-6, 1e-5)}),
    Law("Kleiber's law", "70*M**0.75", {"M": (1, 500)}),
    Law("Manning flow", "R**(2/3)*sqrt(s)/n"),
    Law("Pythagoras", "sqrt(a**2 + b**2)"),
    Law("uniform acceleration", "v*t + a*t**2/2"),
    Law("Bernoulli", "p + rho*v**2/2"),
    Law("heat conduction", "k*A*(T2 - T1)/d"),
    Law("Carnot efficiency", "1 - Tc/Th", {"Tc": (250, 320), "Th": (400, 900)}),
    Law("parallel resistors", "R1*R2/(R1 + R2)"),
    Law("Michaelis-Menten", "V*s/(K + s)"),
    Law("Doppler shift", "f/(1 - v/c)", {"v": (1, 2), "c": (4, 10)}),
    Law("Lorentz factor", "1/sqrt(1 - b**2)", {"b": (0.1, 0.8)}),
    Law("radioactive decay", "n*exp(-k*t)", {"k": (0.1, 0.8)}),
    Law("Arrhenius", "A*exp(-2000/T)", {"T": (300, 900)}),
    Law("charging capacitor", "V*(1 - exp(-t/tau))"),
    Law("Gaussian", "exp(-x**2/2)/sqrt(2*pi)", {"x": (-3, 3)}),
    Law("logistic growth", "K/(1 + exp(-t))", {"t": (-4, 4)}),
    Law("decibels", "10*log(P/P0)/log(10)"),
    Law("rocket equation", "v*log(m0/m1)", {"m0": (6, 20)}),
    Law("Shannon capacity", "B*log(1 + s)/log(2)", {"s": (1, 30)}),
    Law("work", "F*d*cos(theta)", {"theta": (0, 3)}),
    Law("torque", "r*F*sin(theta)", {"theta": (0, 3)}),
    Law("projectile range", "v**2*sin(2*theta)/9.81", {"theta": (0.1, 1.4)}),
    Law("Malus's law", "I0*cos(theta)**2", {"theta": (0, 3)}),
    Law("Snell's law", "sin(a)/sin(b)", {"a": (0.3, 1.4), "b": (0.3, 1.2)}),
    Law("harmonic motion", "A*cos(w*t)", {"w": (1, 2), "t": (0, 3)}),
)


def attempt(law: Law, noise: float, seed: int) -> dict[str, object]:
    """Fit one law. It is recovered if it is short, and right on a box a fifth wider at each end."""
    truth = sympy.sympify(law.formula).evalf()
    names = [*sorted(map(str, truth.free_symbols)), "irrelevant1", "irrelevant2"]
    function = sympy.lambdify(names, truth)
    low, high = np.array([law.ranges.get(name, (1, 5)) for name in names], float).T
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(low, high, (ROWS, len(names))), columns=names)
    y = function(*X.to_numpy().T)
    start = time.process_time()
    model = FeatRegressor(random_state=seed).fit(X, y + noise * y.std() * rng.normal(size=ROWS))
    seconds = time.process_time() - start

    margin = (high - low) / 5
    beyond = rng.uniform(
        np.where(low > 0, np.maximum(low - margin, low / 2), low - margin), high + margin, (2000, len(names))
    )
    expected = function(*beyond.T)
    error = np.sqrt(np.nanmean((model.formula_.predict(beyond) - expected) ** 2)) / np.nanstd(expected)
    size = count_nodes(model.to_sympy())
    recovered = error < max(1e-6, noise) and size <= count_nodes(sympy.sympify(law.formula)) + 4
    found = str(replace(model.formula_, digits=5))
    return {"law": law.name, "recovered": recovered, "error": error, "size": size, "seconds": seconds, "found": found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=float, default=0.0, help="as a share of the target's standard deviation")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    table = pd.DataFrame(attempt(law, options.noise, seed) for seed in options.seeds for law in LAWS)
    print(table.to_string(float_format="{:.2g}".format, max_colwidth=110))
    print(f"Recovered {table.recovered.sum()} of {len(table)}; median {table.seconds.median():.2f} s a fit")


if __name__ == "__main__":
    main()
