"""Serving a page to one local browser."""
