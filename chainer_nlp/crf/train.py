"""Training a tagger, from Python or from columns."""

from collections.abc import Iterable, Sequence
from typing import Any

from chainer_nlp.crf.checkpoint import Checkpoint
from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.fitting import fit_model
from chainer_nlp.crf.items import Items, looks_real_valued
from chainer_nlp.crf.labels import UNKNOWN, Labels, for_training, from_lists
from chainer_nlp.crf.logs import Log
from chainer_nlp.crf.observations import Cells
from chainer_nlp.crf.options import Options
from chainer_nlp.crf.tagger import Sentences, Tagger
from chainer_nlp.crf.template_tagger import PocketTagger
from chainer_nlp.crf.templates import Template, columns_read, parse_templates
from chainer_nlp.errors import InputError
from chainer_nlp.store.model_file import PathLike, check_destination
from chainer_nlp.training.ranks import ranks


def train_tagger(
    sentences: Sentences,
    labels: Iterable[Sequence[str | None]],
    templates: str | Iterable[str] | None = None,
    path: PathLike | None = None,
    **options: Any,
) -> Tagger:
    """Train on sentences whose tokens are strings, or lists of one string for each column. A label may be None.

    `templates` is a template file's text, or its lines, and `options` are then fields of `crf.options.Options`.
    Without templates this is `crf train`: the first column is the word, and `options` are those of
    `crf.untemplated.train_on_lists`.
    """
    if templates is None:
        from chainer_nlp.crf.untemplated import train_on_lists

        return train_on_lists(sentences, labels, path, **options)
    path = None if ranks.rank else path
    if path is not None:
        check_destination(path)
    parsed = parse_templates(templates.split("\n") if isinstance(templates, str) else templates, "templates")
    table, settings = Columns.from_sentences(sentences), Options.of(options)
    tagger = learn(parsed, table, settings, Log(), from_lists(labels, table.starts))
    if path is not None:
        tagger.save(path)
    return tagger


def learn(
    templates: Sequence[Template],
    table: Columns,
    options: Options,
    log: Log,
    labels: Labels | None = None,
    unknown: str = UNKNOWN,
    checkpoint: Checkpoint | None = None,
) -> PocketTagger:
    """Without `labels`, they are the table's last column."""
    labels = training_labels(table, templates, labels, unknown)
    items = Items([], looks_real_valued(table) if options.real_valued is None else options.real_valued)
    if items.real_valued:
        log.say("real values: on; each item is read as name:number")
    cells = Cells(items.cells_of(table, columns_read(templates), learn=True), table.width, table.starts)
    width, by_tabs = table.width, table.by_tabs
    del table
    model = fit_model(templates, cells, labels, options, log, checkpoint)
    return PocketTagger(labels.names, items, model, width=width, by_tabs=by_tabs)


def training_labels(table: Columns, templates: Sequence[Template], labels: Labels | None, unknown: str) -> Labels:
    """Also checks that the table has the columns that the templates read."""
    table.check_shape()
    if table.width < 2:
        raise InputError(
            f"{table.where(0)}: one column; a token needs at least one more, and then its label{table.hint(0)}"
        )
    labels = for_training(labels or table.whole_cells(), unknown, table.where)
    for template in templates:
        if any(column >= table.width - 1 for _, column in template.places):
            raise InputError(f"{template}: {table.name} has only columns 0 to {table.width - 2} before its labels")
    return labels
