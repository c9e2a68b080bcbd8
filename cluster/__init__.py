"""Work on Ray actors, on this machine or a cluster. Nothing else in mgp imports Ray, and this only when it is used."""

from mgp.cluster.mapping import ray_map
from mgp.cluster.session import ClusterError, connect
from mgp.cluster.workers import Workers

__all__ = ["ClusterError", "Workers", "connect", "ray_map"]
