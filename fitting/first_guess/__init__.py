"""From a view to a pose near enough for the solver."""
