"""One body check: the stance, the gesture and the comparison."""
