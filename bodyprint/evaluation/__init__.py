"""Scoring a manifest of labelled sources."""
