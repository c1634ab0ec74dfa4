"""Training a segmenter."""

import logging
from collections.abc import Iterable
from operator import methodcaller
from typing import Any

from chainer_nlp.crf.labels import longest_sentence
from chainer_nlp.crf.plan import BILSTM_CRF, Labelled, Plan
from chainer_nlp.crf.sparse.items import Items
from chainer_nlp.crf.states import Targets
from chainer_nlp.crf.trainers.fit import Examples, fit
from chainer_nlp.crf.trainers.logs import BriefLog
from chainer_nlp.errors import InputError
from chainer_nlp.seg.characters import LABELS
from chainer_nlp.seg.corpus import segmented
from chainer_nlp.seg.crf import CharacterCRF, cells_for, templates_for
from chainer_nlp.seg.segmenter import Segmenter
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text.lines import name_of

log = logging.getLogger(__name__)

CRF = {"order": 1, "c": 10.0, "threshold": 1}
NETWORKS: dict[str, dict[str, Any]] = {
    "bilstm-crf": {**BILSTM_CRF, "embed": (64, 32), "hidden": 128, "layers": 1, "dropout": 0.2, "batch_size": 64},
    "ffnn": {
        "vocab": 2500,
        "embed": 100,
        "hidden": 100,
        "context": 3,
        "epochs": None,
        "optimizer": "adagrad",
        "rates": {"sgd": 0.02, "adagrad": 0.3, "adam": 0.003},
        "clip": 5.0,
    },
}
_CHARACTERS_TO_SEE = 6_000_000  # sets the number of epochs


def train_segmenter(
    sentences: Iterable[Any], path: PathLike | None = None, *, dev: Iterable[Any] | None = None, **options: Any
) -> Segmenter:
    """Train on strings of space-separated words, or on lists of words, and save to `path` if there is one.

    `options` are `arch`; then for "crf", `order` and fields of `crf.trainers.options.Options`, and for "bilstm-crf" and
    "ffnn", the keywords of `train_language_model`.
    """
    if options.get("arch") == "ffnn" and "embed" in options:
        raise InputError("the ffnn's table is as wide as its hidden layer; set hidden, not embed")
    plan, name = Plan("seg", NETWORKS, CRF, path, options), name_of(sentences, "sentences")
    text, held_out = segmented(sentences, name), None if dev is None else segmented(dev, "dev")
    if (words := int(text.spaced.sum())) == len(text.starts) - 1:
        raise InputError(f"{name}: no line has a space; training needs text whose words are separated")
    log.info("Training on %d lines, with %d words and %d characters.", len(text.starts) - 1, words, len(text))
    data, dev_data = Labelled(text, text.truth()), None if held_out is None else Labelled(held_out, held_out.truth())
    if plan.run is not None:
        from chainer_nlp.seg.neural import CharacterBiLSTM, WindowTagger

        tagger_class = WindowTagger if plan.run.settings.arch == "ffnn" else CharacterBiLSTM
        targets = Targets(LABELS, None, data.labels.ids)
        prepare = methodcaller("follow", text)
        return Segmenter(plan.train_network(tagger_class, data, targets, dev_data, None, _CHARACTERS_TO_SEE, prepare))
    items = Items([])
    examples = Examples(cells_for(text, items, learn=True), data.labels, longest_sentence(text))
    model = fit(templates_for(plan.order), examples, plan.options, BriefLog())
    return Segmenter(plan.finish(CharacterCRF(LABELS, items, model).follow(text), dev_data))
