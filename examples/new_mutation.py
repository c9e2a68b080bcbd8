"""Is a new mutation any good? From its definition to a table of tests and a figure."""

import random

from mgp import Study
from mgp.baselines import GP
from mgp.problems import suite


def duplicate(tree):
    """Overwrite one subtree with a copy of another from the same tree."""
    source, target = (tree.searchSubtree(random.randrange(len(tree))) for _ in range(2))
    tree[target] = tree[source]
    return (tree,)


koza = {"functions": ["add", "sub", "mul", "pdiv", "sin", "cos", "exp", "log"], "n_constants": 0}
search = {"population_size": 200, "generations": 25, "tournament_size": 4, "crossover_rate": 0.7, "mutation_rate": 0.3}
systems = {
    "subtree": GP(mutation="subtree", **koza, **search),
    "duplicate": GP(mutation=duplicate, **koza, **search),
}

study = Study("mutations.db", systems, suite("koza-1", "nguyen-6", "keijzer-6"), runs=20)
study.run()  # With n_jobs=-1 it uses every CPU, or a cluster. A second call does only the runs that are new.

print(study.against("subtree").to_string(float_format="{:.2g}".format, na_rep=""))
study.plot_convergence("mutations.png")
