"""What is evolved: primitives, weighted trees, individuals, and the expressions that they stand for."""
