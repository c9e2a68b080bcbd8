"""Does tournament size matter on truth tables? A study that uses every CPU, and resumes if it is stopped.

On a laptop, run it with Python. On a cluster: ray submit cluster/config.yaml examples/cluster_study.py
"""

from mgp import Study
from mgp.baselines import GP
from mgp.problems import majority, parity, random_boolean

systems = {f"tournament of {size}": GP(tournament_size=size, population_size=500) for size in (1, 2, 7)}
problems = {"parity": parity(3), "majority": majority(5), "random": random_boolean(4, seed=0)}

study = Study("tournaments.db", systems, problems, runs=20)
print(study.run(n_jobs=-1).pivot_table("success", "system", "problem"))
study.to_csv("tournaments.csv")
