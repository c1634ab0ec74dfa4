"""What `crf train` and `seg train` share: the choice between a sparse CRF and a network."""

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.options import Options
from chainer_nlp.crf.tagger import Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike, check_destination
from chainer_nlp.training.ranks import ranks
from chainer_nlp.training.run import Run

log = logging.getLogger(__name__)

BILSTM_CRF: dict[str, Any] = {
    "vocab": 100_000,
    "embed": (100, 50),
    "hidden": 256,
    "layers": 2,
    "order": 1,
    "dropout": 0.3,
    "epochs": None,
    "optimizer": "adam",
    "rates": {"sgd": 0.1, "adagrad": 0.05, "adam": 0.004},
    "schedule": "linear",
    "warmup": 0.03,
    "weight_decay": 0.02,
    "batch_size": 32,
}


class Labelled(NamedTuple):
    table: Any
    labels: Labels


class Plan:
    """How to train, checked before any data is read. A neural architecture has a `run`; a CRF has `options`."""

    def __init__(
        self, task: str, neural: Mapping[str, Any], crf: Mapping[str, Any], path: PathLike | None, given: dict[str, Any]
    ) -> None:
        self.path, self.on_epoch = None if ranks.rank else path, given.pop("on_epoch", None)
        resume, force, device = given.pop("resume", False), given.pop("force", False), given.pop("device", "cpu")
        if given.get("arch", "crf") not in ("crf", *neural):
            raise InputError(f"arch must be one of crf, {', '.join(neural)}, not {given['arch']!r}")
        self.run = None
        if given.get("arch") in neural or (resume and "arch" not in given):
            self.run = Run(task, neural, given, path, resume, force, device)
            return
        if resume or device != "cpu":
            raise InputError(f"the crf model trains in one go on the CPU; --resume and --device are for {min(neural)}")
        chosen = {
            name: value for name, value in {**crf, **given}.items() if name not in ("arch", "seed")
        }  # nothing in it is random
        self.order, self.options = chosen.pop("order"), Options.of(chosen)
        if self.path is not None:
            check_destination(self.path)

    def finish(self, tagger: Tagger, dev: Labelled | None) -> Tagger:
        """For a sparse CRF."""
        if self.path is not None:
            tagger.save(self.path)
        if dev is not None:
            log.info("dev f1 %(f1).3f  dev accuracy %(accuracy).3f", tagger.evaluate_table(*dev))
        return tagger

    def train_network(
        self, tagger_class: Any, data: Labelled, states: Labels | None, dev: Labelled | None, layout: Any, enough: int
    ) -> Any:
        from chainer_nlp.crf.neural_tagger import TaggingTask
        from chainer_nlp.training.loop import fit

        assert self.run is not None
        self.run.use_data(
            *(_fingerprint(tagger_class.columns_of(t, layout), t, y) for t, y in filter(None, [data, dev]))
        )
        settings = self.run.settings_for(len(data.table), enough)
        tagger = self.run.resumed_model(tagger_class) or tagger_class.untrained(
            data.table, data.labels.names, states and states.names, settings, layout
        )
        fit(TaggingTask(tagger, data.table, (states or data.labels).ids, dev), self.run, self.on_epoch)
        return tagger


def _fingerprint(columns: Sequence[Labels], table: Any, labels: Labels) -> Iterator[str]:
    for names, ids in [*columns, labels, ([], table.starts)]:
        yield from itertools.chain(names, [np.asarray(ids, np.int64).tobytes().hex()])
