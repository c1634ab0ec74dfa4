"""The one exception for faults that a user can mend."""


class InputError(ValueError):
    """Bad data, settings or model file. The message is one line: where, the cause, and the remedy."""
