"""The one exception for faults that a user can mend."""


class InputError(ValueError):
    """Bad data, settings or model file. The message is one line: where, the cause, and the remedy."""


class TooLongError(InputError):
    """Keeps the sentence's number apart, so that a command can name its line."""

    def __init__(self, sentence: int, cause: str) -> None:
        super().__init__(sentence, cause)
        self.sentence, self.cause = sentence, cause

    def __str__(self) -> str:
        return f"sentence {self.sentence}: {self.cause}"
