"""Training any tagger from a table of architectures, as `crf train` and `seg train` do: a sparse CRF, or a network."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from chainer_nlp.crf.files.layout import Layout
from chainer_nlp.crf.labels import Labels, Table
from chainer_nlp.crf.sparse.templates import label_templates
from chainer_nlp.crf.states import Targets
from chainer_nlp.crf.tagger import Tagger
from chainer_nlp.crf.trainers.options import Options
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike, blaming
from chainer_nlp.text.spelling import Form, stored_form
from chainer_nlp.training.architecture import Architecture, Architectures, choose
from chainer_nlp.training.destination import Destination
from chainer_nlp.training.run import Run

log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    table: Table
    labels: Labels


class TaggerRun(Protocol):
    """Opened before any data is read, so that a bad option costs no time."""

    order: int
    form: Form  # the Unicode spelling that the model reads

    def train(self, data: Labelled, targets: Targets, dev: Labelled | None, layout: Layout | None) -> Tagger:
        """And save it. A segmenter has no `layout`."""


def open_run(task: str, architectures: Architectures, path: PathLike | None, options: dict[str, Any]) -> TaggerRun:
    """Only networks keep checkpoints, so to resume without naming an architecture is to resume one."""
    _, architecture = choose(architectures, options.get("arch"))
    if architecture.is_network or (options.get("resume") and "arch" not in options):
        return _NetworkRun(task, architectures, path, options)
    return _SparseRun(architecture, path, options)


class _SparseRun:
    """The architecture's class has a `trained(table, targets, order, options, layout)`."""

    def __init__(self, architecture: Architecture, path: PathLike | None, given: dict[str, Any]) -> None:
        self.architecture = architecture
        self.form: Form = "NFC"
        given.pop("arch", None)
        if given.pop("resume", False) or given.pop("device", "cpu") != "cpu" or given.pop("on_epoch", None):
            raise InputError(
                "the crf model trains in one go on the CPU; --resume, --device and on_epoch are for networks"
            )
        if "real_valued" in given:
            raise InputError("the built-in features have no values; real_valued is for templates")
        if given.pop("seed", None) is not None:
            log.warning("The seed has no effect on the crf model, in which nothing is random.")
        force, plot = given.pop("force", False), given.pop("plot", None)
        defaults = dict(architecture.defaults)
        self.order = given.pop("order", defaults.pop("order"))
        label_templates(self.order)  # refuses a bad one
        self.options = Options.of(given, defaults)
        self.destination = Destination(path, force=force, plot=plot)

    def train(self, data: Labelled, targets: Targets, dev: Labelled | None, layout: Layout | None) -> Tagger:
        tagger = self.architecture.resolve().trained(data.table, targets, self.order, self.options, layout)
        self.destination.finish(tagger.stored)
        if dev is not None:
            log.info("dev f1 %(f1).3f (of %(measure)s)  dev accuracy %(accuracy).3f", tagger.evaluate_table(*dev))
            tagger.unknown_check.start_afresh()
        return tagger


class _NetworkRun:
    """The architecture's class is a `NeuralTagger`."""

    def __init__(self, task: str, architectures: Architectures, path: PathLike | None, given: dict[str, Any]) -> None:
        self.on_epoch = given.pop("on_epoch", None)
        self.run = Run(task, architectures, given, path)
        self.order = self.run.settings.order
        self.form: Form = "NFC"
        if (resumed := self.run.resumed) is not None:
            with blaming(str(self.run.checkpoint)):
                self.form = stored_form(resumed.header, itertools.chain.from_iterable(resumed.header["words"]))

    def train(self, data: Labelled, targets: Targets, dev: Labelled | None, layout: Layout | None) -> Tagger:
        from chainer_nlp.crf.neural.task import TaggingTask
        from chainer_nlp.training.loop import fit

        run = self.run
        tagger_class = run.architecture.resolve()
        run.use_data(
            *(_described(tagger_class.columns_of(part.table, layout), part) for part in filter(None, [data, dev]))
        )
        if layout is not None and len(layout.columns) == 1 and isinstance(run.given.get("embed"), tuple | list):
            log.warning("The second width of embed has no effect, since only the word is read; see --columns.")
        if dev is None:
            run.go_without_dev()
        settings = run.settings_for(len(data.table))
        if (tagger := run.resumed_model(tagger_class.from_stored)) is None:
            tagger = tagger_class.untrained(data.table, targets.labels, targets.states, settings, layout)
        elif tagger.states is None:  # a run of format 1 may have begun on the labels as they are
            targets = Targets(data.labels.names, None, data.labels.ids)
        fit(TaggingTask(tagger, data.table, targets.ids, dev), run, self.on_epoch)
        tagger.unknown_check.start_afresh()
        return tagger


def _described(columns: Sequence[Labels], part: Labelled) -> Iterator[str]:
    for names, ids in [*columns, part.labels, ([], part.table.starts)]:
        yield from itertools.chain(names, [np.asarray(ids, np.int64).tobytes().hex()])
