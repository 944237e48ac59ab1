"""Frames and clouds as bytes, our recordings, and how any file is written."""
