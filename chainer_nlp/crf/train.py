"""Training a tagger, from Python or from an annotated file."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from chainer_nlp.crf.files.columns import Columns
from chainer_nlp.crf.files.layout import Layout
from chainer_nlp.crf.files.reading import read_annotated
from chainer_nlp.crf.frontends import built_in, pocket
from chainer_nlp.crf.labels import NO_LABEL, Labels, for_training, from_lists, longest_sentence
from chainer_nlp.crf.measures import name_strays
from chainer_nlp.crf.plan import BILSTM_CRF, Labelled, Plan
from chainer_nlp.crf.sparse.items import Items
from chainer_nlp.crf.sparse.templates import parse_templates
from chainer_nlp.crf.states import targets_for
from chainer_nlp.crf.tagger import Sentences, Tagger
from chainer_nlp.crf.trainers.fit import Examples, fit
from chainer_nlp.crf.trainers.logs import BriefLog, Log
from chainer_nlp.crf.trainers.options import Options
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike
from chainer_nlp.text.arguments import two_lists
from chainer_nlp.text.lines import each_line
from chainer_nlp.text.reader import TextFile
from chainer_nlp.training.destination import Destination

log = logging.getLogger(__name__)

MAX_LABELS = 2000
_TOKENS_TO_SEE = 5_000_000  # sets the number of epochs
_LABELS_SHOWN = 60


def train_tagger(
    sentences: Sentences,
    labels: Iterable[Sequence[str | None]],
    templates: str | Iterable[str] | None = None,
    path: PathLike | None = None,
    **options: Any,
) -> Tagger:
    """Train a tagger.

    Args:
        sentences: a list of tokens for each. A token is a string, or a list with a string for each column.
        labels: a list for each sentence, with a string for each token, or None where the label is not known.
        templates: the text or the lines of a Pocket CRF template file. Without any, the features are those of
            `crf train`: every column is read, and the first is the word.
        path: where to save the model, if anywhere.
        options: for a sparse CRF, the fields of `crf.trainers.options.Options`, and `force`. Without templates, also
            `arch`, `order` and `dev=(sentences, labels)`; "bilstm-crf" takes the keywords of `train_language_model`.
    """
    if templates is None:
        return _train_on_lists(sentences, labels, path, **options)
    lines = templates.split("\n") if isinstance(templates, str) else each_line(templates, "templates")
    force = options.pop("force", False)
    parsed, settings = parse_templates(lines, "templates"), Options.of(options)
    destination, table = Destination(path, force=force), Columns.from_sentences(sentences)
    tagger = pocket.learn(parsed, table, settings, Log(), from_lists(labels, table.starts))
    destination.finish(tagger.stored)
    return tagger


def _plan(path: PathLike | None, options: dict[str, Any]) -> Plan:
    return Plan("crf", {"bilstm-crf": BILSTM_CRF}, {"order": 1, "threshold": 1, "c": 3.0}, path, options)


def _train_on_lists(
    sentences: Sentences, labels: Any, path: PathLike | None, dev: Any = None, **options: Any
) -> Tagger:
    def labelled(sentences: Sentences, labels: Any) -> Labelled:
        (table := Columns.from_sentences(sentences)).check_shape()
        return Labelled(table, from_lists(labels, table.starts))

    plan, data = _plan(path, options), labelled(sentences, labels)
    if (count := data.table.width - 1) == 0:
        raise InputError("sentence 0, token 0: a token needs at least one column")
    dev_data = None if dev is None else labelled(*two_lists(dev, "dev", "(sentences, labels)"))
    return _train(plan, data, dev_data, Layout(list(range(count)), count, count + 1), NO_LABEL)


def train_on_file(
    file: TextFile,
    path: PathLike,
    dev: TextFile | None,
    columns: Sequence[str] | None,
    label: str | None,
    unknown: str,
    **options: Any,
) -> Tagger:
    plan = _plan(path, options)
    table, is_conllu = read_annotated(file)
    layout = Layout.choose(table, is_conllu, columns, label)
    data, dev_data = Labelled(table, table.whole_cells(layout.label)), None
    log.info("Reading column %s; the labels are in column %d.", ", ".join(map(str, layout.columns)), layout.label)
    if dev is not None:
        key = layout.read_key(dev, data.labels.names)
        if (truth := key.truth) is None:
            raise InputError(f"{key.table.where(0)}: no labels where the training file has them")
        dev_data = Labelled(key.table, truth)
    return _train(plan, data, dev_data, layout, unknown)


def _train(plan: Plan, data: Labelled, dev: Labelled | None, layout: Layout, unknown: str) -> Tagger:
    table, labels = data.table, for_training(data.labels, unknown, data.table.where)
    if (count := len(labels.names)) > MAX_LABELS:
        too_many = f"{count:,} labels, past the limit of {MAX_LABELS:,}"
        raise InputError(f"{table.name}: {too_many}; is --label the right column?")
    shown = " ".join(labels.names[:_LABELS_SHOWN]) + " ..." * (count > _LABELS_SHOWN)
    log.info("%d sentences, %d tokens, %d labels: %s", len(table.starts) - 1, len(table), count, shown)
    name_strays(labels, table.where)
    if dev is not None:
        layout.tokens(dev.table)  # refuses now what would fail after training
        name_strays(dev.labels, dev.table.where)
    targets = targets_for(labels, table.starts, plan.order, table.where)
    if plan.run is not None:
        from chainer_nlp.crf.neural.tagger import NeuralTagger

        return plan.train_network(NeuralTagger, Labelled(table, labels), targets, dev, layout, _TOKENS_TO_SEE)
    tokens, items = layout.tokens(table), Items([])
    cells = built_in.cells_for(tokens, table.starts, items, learn=True)
    examples = Examples(cells, Labels(targets.states or targets.labels, targets.ids), longest_sentence(table))
    del cells
    model = fit(built_in.templates_for(len(tokens), plan.order), examples, plan.options, BriefLog())
    tagger = built_in.BuiltInTagger(targets.labels, items, model, targets.states, layout=layout)
    return plan.finish(tagger.expect_words_like(tokens[0].respelt()), dev)
