"""Many independent runs: systems × problems × runs, kept in one file as they finish."""
