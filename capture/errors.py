"""Failures that a user can put right. Each message names the cause and the fix."""


class InputError(Exception):
    """A file or an option that cannot be used."""


class SensorError(Exception):
    """A sensor that is missing, busy or broken."""
