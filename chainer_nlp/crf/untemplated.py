"""`crf train`: a CRF with built-in features, or a BiLSTM-CRF."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from chainer_nlp.crf.auto_features import AutoTagger, cells_for, templates_for
from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.fitting import fit_model
from chainer_nlp.crf.items import Items
from chainer_nlp.crf.labels import UNKNOWN, Labels, for_training, from_lists
from chainer_nlp.crf.layout import Layout, read_annotated
from chainer_nlp.crf.logs import BriefLog
from chainer_nlp.crf.plan import BILSTM_CRF, Labelled, Plan
from chainer_nlp.crf.tagger import Sentences, Tagger
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.schemes import with_ends

log = logging.getLogger(__name__)

MAX_LABELS = 2000
_TOKENS_TO_SEE = 5_000_000  # sets the number of epochs
_LABELS_SHOWN = 60


def _plan(path: PathLike | None, options: dict[str, Any]) -> Plan:
    return Plan("crf", {"bilstm-crf": BILSTM_CRF}, {"order": 1, "threshold": 1, "c": 3.0}, path, options)


def train_on_lists(
    sentences: Sentences,
    labels: Iterable[Sequence[str | None]],
    path: PathLike | None = None,
    dev: tuple[Sentences, Iterable[Sequence[str]]] | None = None,
    **options: Any,
) -> Tagger:
    """Every column is read. `options` are `arch` and `order`; then for "crf", fields of `crf.options.Options`,
    and for "bilstm-crf", the keywords of `train_language_model`.
    """

    def labelled(sentences: Sentences, labels: Any) -> Labelled:
        (table := Columns.from_sentences(sentences)).check_shape()
        return Labelled(table, from_lists(labels, table.starts))

    plan, data = _plan(path, options), labelled(sentences, labels)
    if (count := data.table.width - 1) == 0:
        raise InputError("sentence 0, token 0: a token needs at least one column")
    return _train(plan, data, dev and labelled(*dev), Layout(list(range(count)), count, count + 1), UNKNOWN)


def train_on_file(
    file: TextFile,
    path: PathLike,
    dev: TextFile | None,
    columns: Sequence[str] | None,
    label: str | None,
    unknown: str,
    **options: Any,
) -> Tagger:
    plan, (table, is_conllu) = _plan(path, options), read_annotated(file)
    layout = Layout.choose(table, is_conllu, columns, label)
    data, held_out = Labelled(table, table.whole_cells(layout.label)), None
    log.info("Reading column %s; the labels are in column %d.", ", ".join(map(str, layout.columns)), layout.label)
    if is_conllu and data.labels.names == ["_"]:
        raise InputError(f"{table.name}: column {layout.label} is not annotated; choose another with --label")
    if dev is not None:
        dev_table, truth = layout.read_key(dev, data.labels.names)
        if truth is None:
            raise InputError(f"{dev_table.where(0)}: no labels where the training file has them")
        held_out = Labelled(dev_table, truth)
    return _train(plan, data, held_out, layout, unknown)


def _train(plan: Plan, data: Labelled, dev: Labelled | None, layout: Layout, unknown: str) -> Tagger:
    table, labels = data.table, for_training(data.labels, unknown, data.table.where)
    count = len(labels.names)
    shown = " ".join(labels.names[:_LABELS_SHOWN]) + " ..." * (count > _LABELS_SHOWN)
    if count > MAX_LABELS:
        raise InputError(
            f"{table.name}: {count:,} labels, past the limit of {MAX_LABELS:,}; is --label the right column?"
        )
    log.info("%d sentences, %d tokens, %d labels: %s", len(table.starts) - 1, len(table), count, shown)
    # A chain that also marks where chunks end finds them better.
    recoded = with_ends(*labels, table.starts)
    states = recoded and Labels(*recoded)
    if plan.run is not None:
        from chainer_nlp.crf.neural_tagger import NeuralTagger

        return plan.train_network(NeuralTagger, Labelled(table, labels), states, dev, layout, _TOKENS_TO_SEE)
    items, templates = Items([], False), templates_for(len(layout.columns), plan.order)
    cells = cells_for(layout.tokens(table), table.starts, items, learn=True)
    model = fit_model(templates, cells, states or labels, plan.options, BriefLog())
    return plan.finish(AutoTagger(labels.names, items, model, states and states.names, layout=layout), dev)
