"""Does tournament size matter on truth tables? A study that uses every CPU, and resumes if it is stopped.

On a laptop, run it with Python. On a cluster: ray submit cluster/config.yaml examples/cluster_study.py
"""

from mgp import Study
from mgp.baselines import GP
from mgp.problems import majority, parity, random_boolean
from mgp.studies import sweep

systems = sweep(GP(population_size=500), tournament_size=[1, 2, 7])
problems = {"parity": parity(3), "majority": majority(5), "random": random_boolean(4, seed=0)}

study = Study("tournaments.db", systems, problems, runs=20)
print(study.run(n_jobs=-1).pivot_table("success", "tournament_size", "problem"))
study.to_csv("tournaments.csv")
