"""Galleries across versions and machines: refitting, exports and encryption."""
