"""The page of `fit --view` and `landmarks --view`."""
