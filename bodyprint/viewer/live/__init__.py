"""The page of `run --view` and `demo --view`."""
