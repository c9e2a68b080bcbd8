"""Measurements of mgp beside its peers. Run each as ``python -m benchmarks.NAME``."""
