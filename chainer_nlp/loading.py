"""Opening a model file of any task."""

import pkgutil
from typing import Any

from chainer_nlp.store.model_file import PathLike, blaming, read_model

_CLASSES = {
    "crf": "chainer_nlp.crf.tagger:Tagger",
    "lm": "chainer_nlp.lm.language_model:LanguageModel",
    "mt": "chainer_nlp.mt.translator:Translator",
}


def load(path: PathLike, task: str | None = None) -> Any:
    """Open a model or a checkpoint as a `Translator`, `LanguageModel` or `Tagger`. It runs no code from the file.

    If `task` is given ("mt", "lm" or "crf"), a model of any other task is refused.
    """
    stored = read_model(path, task)
    with blaming(path):
        class_name = _CLASSES[stored.task]
    model_class = pkgutil.resolve_name(class_name)
    with blaming(path):
        return model_class.from_stored(stored)
