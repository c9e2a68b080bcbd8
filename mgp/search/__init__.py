"""FEAT: its toolboxes, its one loop, the archive and the final choice."""
