"""Opening a model file of any task."""

import pkgutil
from typing import Any

from chainer_nlp.store.model_file import PathLike, blaming, read_model

_CLASSES = {  # by task and kind
    ("crf", "auto"): "crf.frontends.built_in:BuiltInTagger",
    ("crf", "bilstm"): "crf.neural.tagger:NeuralTagger",
    ("crf", "crfpp"): "crf.frontends.crfpp.tagger:CrfppTagger",
    ("crf", "dicts"): "crf.frontends.feature_dicts:DictTagger",
    ("crf", "ensemble"): "crf.ensemble:Ensemble",
    ("crf", "pocket"): "crf.frontends.pocket:PocketTagger",
    ("lm", None): "lm.language_model:LanguageModel",
    ("mt", None): "mt.translator:Translator",
    ("seg", "bilstm"): "seg.segmenter:Segmenter",
    ("seg", "crf"): "seg.segmenter:Segmenter",
    ("seg", "ffnn"): "seg.segmenter:Segmenter",
}


def load(path: PathLike, task: str | None = None, device: str = "cpu") -> Any:
    """Open a model or a checkpoint as a `Translator`, `LanguageModel`, `Tagger` or `Segmenter`.

    It runs no code from the file. If `task` is given ("mt", "lm", "crf" or "seg"), a model of any other is refused.
    A neural model can go straight to a `device`: "cuda" or "cuda:N".
    """
    stored = read_model(path, task)
    with blaming(path):
        class_name = _CLASSES[stored.task, stored.header.get("kind")]
    model_class = pkgutil.resolve_name(f"chainer_nlp.{class_name}")
    with blaming(path):
        model = model_class.from_stored(stored)
    return model if device == "cpu" else model.to_device(device)
