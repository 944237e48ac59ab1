"""Sensors on other hosts feeding one matcher, over CURVE."""
