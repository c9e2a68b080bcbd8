"""The systems that the two papers compare, by name."""

from mgp.baselines.autoregression import AR
from mgp.baselines.system import System
from mgp.baselines.systems import CGP, GEP, GP, SIHC

_SCHEMES = {
    "roulette": ("generational", "roulette"),
    "tournament": ("generational", "tournament"),
    "steady": ("steady_state", "tournament"),
}


def paper_systems() -> dict[str, System]:
    """The 21 systems of Table 8 in Graff, Poli and Flores (2013), in its order."""
    systems: dict[str, System] = {}
    for name, (scheme, selection) in _SCHEMES.items():
        for crossover, mutation in ((100, 0), (90, 0), (50, 50), (0, 100)):
            systems[f"gp-{name}-x{crossover}-m{mutation}"] = GP(
                scheme=scheme, selection=selection, crossover_rate=crossover / 100, mutation_rate=mutation / 100
            )
        systems[f"gep-{name}"] = GEP(scheme=scheme, selection=selection)
    for operator, limit in (*(("subtree", limit) for limit in (50, 500, 1000, 25_000)), ("uniform", 25_000)):
        systems[f"sihc-{operator}-{limit}"] = SIHC(mutation=operator, max_mutations=limit)
    return systems | {"cgp": CGP()}


def autoregressive_systems() -> dict[str, System]:
    """The three linear forecasters of the same paper's Table 9."""
    return {"ar-5": AR(5), "ar-10": AR(10), "ar-cv": AR()}


def comparison_systems() -> dict[str, System]:
    """EPLEX and AFP, two of the methods that La Cava and Moore (2020) set beside FEAT, at 100,000 evaluations."""
    return {
        "eplex": GP(selection="lexicase", generations=100, crossover_rate=0.8, mutation_rate=0.2, elites=1),
        "afp": GP(scheme="age_fitness", tournament_size=1, generations=100, crossover_rate=0.8, mutation_rate=0.2),
    }
