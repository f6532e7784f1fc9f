"""Users' examples: their layout, their labels, and reading them a piece at a time."""
