"""Depth frames in, one `BodyCloud` for each person out."""
