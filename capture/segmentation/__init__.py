"""The steps of `capture.segmenter`, one to a file."""
