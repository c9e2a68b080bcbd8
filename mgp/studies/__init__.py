"""Many independent runs: systems × problems × runs, kept in one file as they finish."""

from mgp.studies.settings import sweep

__all__ = ["sweep"]
