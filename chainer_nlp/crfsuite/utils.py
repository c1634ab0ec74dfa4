"""The helper that sklearn-crfsuite's users import."""

import itertools
from collections.abc import Iterable
from typing import Any


def flatten(y: Iterable[Iterable[Any]]) -> list[Any]:
    """All the sentences' labels in one list."""
    return list(itertools.chain.from_iterable(y))
