"""Opening a model file of any task."""

import pkgutil
from typing import Any

from chainer_nlp.errors import InputError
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
    ("own", None): "own.model:TrainedNetwork",
    ("seg", "bilstm"): "seg.segmenter:Segmenter",
    ("seg", "crf"): "seg.segmenter:Segmenter",
    ("seg", "ffnn"): "seg.segmenter:Segmenter",
}
_TAKE_A_CLASS = "lm", "mt", "own"


def load(path: PathLike, task: str | None = None, device: str = "cpu", arch: type | None = None) -> Any:
    """Open a model or a checkpoint as a `Translator`, `LanguageModel`, `Tagger`, `Segmenter` or `TrainedNetwork`.

    It runs no code from the file.

    Args:
        path: the file.
        task: "mt", "lm", "crf" or "seg", to refuse a model of any other.
        device: "cuda" or "cuda:N", for a neural model that is to go straight there.
        arch: the class of a network that you wrote yourself.
    """
    stored = read_model(path, task)
    with blaming(path):
        class_name = _CLASSES[stored.task, stored.header.get("kind")]
    if arch is not None and stored.task not in _TAKE_A_CLASS:
        raise InputError(f"{path}: this model is a built-in one; leave arch= out")
    model_class = pkgutil.resolve_name(f"chainer_nlp.{class_name}")
    with blaming(path, "does not fit the class" if arch else None):
        model = model_class.from_stored(stored) if arch is None else model_class.from_stored(stored, arch)
    return model if device == "cpu" else model.to_device(device)
