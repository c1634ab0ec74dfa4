"""The template tagger that users load. It calls the kernels directly, so that tagging need not import Chainer."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.features import only, owners_and_columns
from chainer_nlp.crf.items import Items
from chainer_nlp.crf.measures import compare
from chainer_nlp.crf.observations import Block, Cells, Observations
from chainer_nlp.crf.scorer import Scorer
from chainer_nlp.crf.templates import columns_read, parse_templates
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf import partition
from chainer_nlp.kernels.crf.search import Best, best_labellings
from chainer_nlp.kernels.crf.sparse import Features
from chainer_nlp.store.model_file import PathLike, StoredModel, write_model
from chainer_nlp.store.scratch import Scratch

_BLOCK_ENTRIES = 1 << 18


class Tagged(NamedTuple):
    block: Block
    best: Best
    probabilities: np.ndarray  # (sentences, n), or (sentences, 0) if not asked for
    marginals: np.ndarray  # (tokens, L), or (tokens, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Tagger:
    """A sentence is a list of tokens. A token is a string, or a list of one string for each column."""

    labels: list[str]
    items: Items
    observations: Observations
    features: Features
    w: np.ndarray
    width: int  # of the training file, its labels included
    by_tabs: bool

    def tag(self, sentences: Iterable[Sequence[Any]]) -> list[list[str]]:
        """Each sentence's most probable labels."""
        return [self._names(done.best.labels[0, span]) for done, _, span in self._by_sentence(sentences)]

    def nbest(self, sentences: Iterable[Sequence[Any]], n: int) -> list[list[tuple[list[str], float]]]:
        """Each sentence's n most probable (labels, probability), best first."""
        return [
            [
                (self._names(done.best.labels[r, span]), float(done.probabilities[s, r]))
                for r in range(done.best.found[s])
            ]
            for done, s, span in self._by_sentence(sentences, n, probabilities=True)
        ]

    def marginals(self, sentences: Iterable[Sequence[Any]]) -> list[np.ndarray]:
        """For each sentence, a (tokens, labels) array of probabilities, in the order of `labels`."""
        return [done.marginals[span] for done, _, span in self._by_sentence(sentences, marginals=True)]

    def evaluate(self, sentences: Iterable[Sequence[Any]], labels: Iterable[Sequence[str]]) -> dict[str, Any]:
        """The figures of `measures.compare`."""
        return self.evaluate_columns(Columns.from_sentences(sentences, labels))

    def evaluate_columns(self, table: Columns) -> dict[str, Any]:
        guesses = np.concatenate([done.best.labels[0] for done in self.tag_columns(table)])
        return compare(table.whole_cells(), (self.labels, guesses), table.starts)

    def tag_columns(
        self, table: Columns, n: int = 1, probabilities: bool = False, marginals: bool = False
    ) -> Iterator[Tagged]:
        table.check_shape()
        columns, chain = columns_read(self.observations.templates), self.observations.chain
        if columns and columns[-1] >= (available := table.width - table.from_lists):
            raise InputError(f"{table.where(0)}: {available} column(s), but the templates read column {columns[-1]}")
        cells = Cells(self.items.cells_of(table, columns), table.width, table.starts)
        for block in self.observations.blocks(cells, _BLOCK_ENTRIES, self.w.dtype):
            tables = self._scorer.tables(block)
            tables = partition.Tables(*[array.astype(np.float64, copy=False) for array in tables])
            best = best_labellings(tables, chain, block.starts, n)
            if not best.found.all():
                token = block.tokens.start + block.starts[best.found.argmin()]
                raise InputError(f"{table.where(token)}: this sentence's real values are too large to score")
            chances, shares = best.scores[:, :0].copy(), tables.scores[:, :0].copy()
            if marginals:
                log_z, shares = partition.marginals(tables, chain, block.starts)
            elif probabilities:
                log_z, _ = partition.log_partition(tables, chain, block.starts)
            if probabilities:
                chances = np.exp(np.minimum(best.scores - log_z[:, None], 0))
            yield Tagged(block, best, chances, shares)

    def _by_sentence(self, sentences: Iterable[Sequence[Any]], n: int = 1, **wanted: bool) -> Iterator[Any]:
        table = Columns.from_sentences(sentences)
        if not len(table):  # nothing to tag, but each empty sentence still has its one labelling
            count = len(table.starts) - 1
            best = Best(np.empty((1, 0), int), np.zeros((count, 1)), np.ones(count, int))
            done = Tagged(None, best, best.scores + 1, np.empty((0, len(self.labels))))  # type: ignore[arg-type]
            yield from ((done, s, slice(0)) for s in range(count))
            return
        for done in self.tag_columns(table, n, **wanted):
            starts = done.block.starts.tolist()
            yield from ((done, s, slice(starts[s], starts[s + 1])) for s in range(len(starts) - 1))

    @functools.cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.observations, self.features, self.w, Scratch())

    def _names(self, ids: np.ndarray) -> list[str]:
        return list(map(self.labels.__getitem__, ids.tolist()))

    def weights(self) -> Iterator[tuple[float, str, list[str], list[str]]]:
        """Each non-zero (weight, template, items, labels), strongest first. Padding shows as <B_0>, <E_0> and so on."""
        order, count = np.argsort(-np.abs(self.w), kind="stable")[: np.count_nonzero(self.w)], len(self.labels)
        for numbers in np.array_split(order, len(order) // 4096 + 1):
            owners, columns = owners_and_columns(self.features, numbers)
            rows = self.w[numbers], self.observations.keys[owners], columns - self.features.bases[owners]
            for weight, (number, *items), label_tuple in zip(*(row.tolist() for row in rows), strict=True):
                template = self.observations.templates[number]
                names = [
                    self.items.names[i] if i >= 0 else f"<{'EB'[i % 2]}_{~i // 2}>"
                    for i in items[: len(template.places)]
                ]
                labels = [self.labels[label_tuple // count**k % count] for k in reversed(range(len(template.offsets)))]
                yield weight, template.text, names, labels

    def without_unused(self) -> Self:
        """The same tagger, less its zero weights if they are most, and less observations that have no weight."""
        features, w = self.features, self.w
        if np.count_nonzero(w) < len(w) / 2:
            kept = np.flatnonzero(w)
            features, w = only(features, kept), w[kept]
        used = np.flatnonzero(np.diff(features.first))
        if len(used) == len(features.bases):
            return replace(self, features=features, w=w)
        observations = Observations(self.observations.templates, len(self.labels), self.observations.keys[used])
        features = Features(np.r_[features.first[used], len(w)], features.bases[used], features.columns)
        return replace(self, observations=observations, features=features, w=w)

    def save(self, path: PathLike) -> None:
        header = {
            "labels": self.labels,
            "templates": [template.text for template in self.observations.templates],
            "items": self.items.names,
            "real_valued": self.items.real_valued,
            "width": self.width,
            "by_tabs": self.by_tabs,
        }
        arrays = {"keys": self.observations.keys, "weights": self.w}
        if len(self.features.columns):
            arrays |= {"first": self.features.first, "columns": self.features.columns}
        write_model(path, StoredModel("crf", header, arrays))

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        """Kernels check no bounds, so every index in the file is checked here."""
        header, arrays = stored.header, stored.arrays
        templates, keys, w = parse_templates(header["templates"], "template"), arrays["keys"], arrays["weights"]
        labels, arity = list(map(str, header["labels"])), max(len(template.places) for template in templates)
        _require(
            keys.shape[1:] == (1 + arity,) and np.isin(keys[:, 0], range(len(templates))).all() and len(labels) > 0
        )
        _require(keys[:, 1:].max(initial=-1) < max(len(header["items"]), 1))
        observations = Observations(templates, len(labels), keys)
        features = every = observations.every_feature()
        if "columns" in arrays:
            features = Features(arrays["first"].astype(np.int64), every.bases, arrays["columns"].astype(np.uint32))
            counts = np.diff(features.first)
            _require(features.first.shape == every.first.shape and features.first[0] == 0 and (counts >= 0).all())
            _require(features.columns.shape == w.shape == (features.first[-1],))
            tuples = features.columns - every.bases.repeat(counts)
            _require(((tuples >= 0) & (tuples < np.diff(every.first).repeat(counts))).all())
        _require(w.shape == (features.first[-1],) and w.dtype in (np.float32, np.float64) and np.isfinite(w).all())
        items = Items(header["items"], bool(header["real_valued"]))
        return cls(labels, items, observations, features, w, int(header["width"]), bool(header["by_tabs"]))


def _require(condition: Any) -> None:
    if not condition:
        raise InputError("its tables do not fit together")
