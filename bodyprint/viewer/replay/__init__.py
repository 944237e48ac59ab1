"""Scrubbing through a recording, and exporting its video and decisions."""
