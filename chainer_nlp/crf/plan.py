"""What `crf train` and `seg train` share: the choice between a sparse CRF and a network."""

import itertools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from chainer_nlp.crf.labels import Labels
from chainer_nlp.crf.sparse.templates import label_templates
from chainer_nlp.crf.states import Targets
from chainer_nlp.crf.tagger import Tagger
from chainer_nlp.crf.trainers.options import Options
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.training.destination import Destination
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
        self.on_epoch = given.pop("on_epoch", None)
        resume, force, device = given.pop("resume", False), given.pop("force", False), given.pop("device", "cpu")
        if given.get("arch", "crf") not in ("crf", *neural):
            raise InputError(f"arch must be one of crf, {', '.join(neural)}, not {given['arch']!r}")
        self.run = None
        if given.get("arch") in neural or (resume and "arch" not in given):
            self.run = Run(task, neural, given, path, resume, force, device)
            self.order = self.run.settings.order
            return
        if resume or device != "cpu" or self.on_epoch is not None:
            only_neural = f"--resume, --device and on_epoch are for {min(neural)}"
            raise InputError(f"the crf model trains in one go on the CPU; {only_neural}")
        if "real_valued" in given:
            raise InputError("the built-in features have no values; real_valued is for templates")
        if given.pop("seed", None) is not None:
            log.warning("The seed has no effect on the crf model, in which nothing is random.")
        given.pop("arch", None)
        self.order = given.pop("order", crf["order"])
        label_templates(self.order)  # refuses a bad one
        self.options = Options.of(given, {name: value for name, value in crf.items() if name != "order"})
        self.destination = Destination(path, force=force)

    def finish(self, tagger: Tagger, dev: Labelled | None) -> Tagger:
        """For a sparse CRF."""
        self.destination.finish(tagger.stored)
        if dev is not None:
            figures = tagger.evaluate_table(*dev)
            log.info("dev f1 %(f1).3f (of %(measure)s)  dev accuracy %(accuracy).3f", figures)
            tagger.unknown_check.start_afresh()
        return tagger

    def train_network(
        self,
        tagger_class: Any,
        data: Labelled,
        targets: Targets,
        dev: Labelled | None,
        layout: Any,
        enough: int,
        prepare: Callable[[Any], None] = lambda tagger: None,
    ) -> Any:
        """`prepare` is given the new tagger before it is trained."""
        from chainer_nlp.crf.neural.task import TaggingTask
        from chainer_nlp.training.loop import fit

        assert self.run is not None
        self.run.use_data(
            *(_fingerprint(tagger_class.columns_of(t, layout), t, y) for t, y in filter(None, [data, dev]))
        )
        if dev is None:
            self.run.go_without_dev()
        settings = self.run.settings_for(len(data.table), enough)
        if (tagger := self.run.resumed_model(tagger_class)) is None:
            prepare(tagger := tagger_class.untrained(data.table, targets.labels, targets.states, settings, layout))
        elif tagger.states is None:  # a run of format 1 may have begun on the labels as they are
            targets = Targets(data.labels.names, None, data.labels.ids)
        fit(TaggingTask(tagger, data.table, targets.ids, dev), self.run, self.on_epoch)
        tagger.unknown_check.start_afresh()
        return tagger


def _fingerprint(columns: Sequence[Labels], table: Any, labels: Labels) -> Iterator[str]:
    for names, ids in [*columns, labels, ([], table.starts)]:
        yield from itertools.chain(names, [np.asarray(ids, np.int64).tobytes().hex()])
