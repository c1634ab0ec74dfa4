"""The progress bar."""

import logging
import sys
from typing import Any


def progress_bar(total: int | None, description: str, initial: int = 0, wanted: bool = True) -> Any:
    """A bar that vanishes when closed. It shows only on a terminal, and only if progress is being logged."""
    from tqdm import tqdm

    shown = wanted and sys.stderr.isatty() and logging.getLogger("chainer_nlp").isEnabledFor(logging.INFO)
    return tqdm(total=total, desc=description, initial=initial, leave=False, disable=not shown, unit="step")
