"""The enrolled people: on disk, and indexed in memory."""
