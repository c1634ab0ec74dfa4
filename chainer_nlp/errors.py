"""The one exception for faults that a user can mend."""


class InputError(ValueError):
    """Bad data, settings or model file. The message is one line: where, the cause, and the remedy."""


class TooLongError(InputError):
    """Keeps the sentence's number apart, so that a command can name its line."""

    def __init__(self, sentence: int, cause: str, place: str = "") -> None:
        super().__init__(sentence, cause, place)
        self.sentence, self.cause, self.place = sentence, cause, place or f"sentence {sentence}"

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"
