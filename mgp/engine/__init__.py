"""Compiled numerics: the interpreter, its derivatives and bounds, ridge regression and weight tuning."""
