"""What `segment`, `fit` and `landmarks` write with --out."""
