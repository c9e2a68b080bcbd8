"""Noise models: how observations scatter about a formula. The code that fits sees nothing else of them."""
