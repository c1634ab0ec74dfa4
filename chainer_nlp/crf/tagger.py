"""What every tagger offers. A subclass says how to read its input, and how to score it."""

import abc
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from chainer_nlp.crf.columns import Columns
from chainer_nlp.crf.labels import UNKNOWN, Labels, from_lists, renumbered
from chainer_nlp.crf.measures import compare
from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf import constraints, partition
from chainer_nlp.kernels.crf.lattice import Chain
from chainer_nlp.kernels.crf.search import Best, best_labellings
from chainer_nlp.store.model_file import PathLike, StoredModel, require, write_model
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.schemes import as_bio, legal_sequences

Sentences: TypeAlias = Iterable[Sequence[Any]]
Fixed: TypeAlias = Iterable[Sequence[str | None]] | None


class Scored(NamedTuple):
    """Some adjacent sentences."""

    tokens: slice
    starts: np.ndarray  # from 0
    tables: partition.Tables  # on the host


class Tagged(NamedTuple):
    tokens: slice
    starts: np.ndarray
    best: Best
    probabilities: np.ndarray  # (sentences, n), or (sentences, 0) if not asked for
    marginals: np.ndarray  # (tokens, L), or (tokens, 0)


class Tagger(abc.ABC):
    """A sentence is a list of tokens. A token is a string, or a list of one string for each column.

    Each decoding method takes two constraints. `fixed` has a list for each sentence, with a label or None for each
    token. A `scheme` ("BIO", "BIOES", "BMES" or "BILOU") allows only its legal sequences. Probabilities are
    conditional on both.
    """

    task: ClassVar[str] = "crf"
    kind: ClassVar[str]  # its name in a model file
    chain: Chain

    def __init__(self, labels: Sequence[str], states: Sequence[str] | None = None) -> None:
        """The chain runs over the labels, unless there are `states`: BIOES labels that stand for BIO ones."""
        require(len(labels) > 0 and all(isinstance(label, str) for label in labels) and (states is None or states))
        self.labels, self.states = list(labels), None if states is None else list(states)
        meanings = range(len(labels)) if states is None else [self.labels.index(as_bio(state)) for state in states]
        self.meanings = np.array(meanings, np.int32)
        self._label_array = np.array(self.labels, object)

    def tag(self, sentences: Sentences, fixed: Fixed = None, scheme: str | None = None) -> list[list[str]]:
        """Each sentence's most probable labels."""
        rows = []
        for done in self._decode_lists(sentences, fixed, scheme):
            rows += _cut(self._names(done.best.labels[0]), done.starts)
        return rows

    def nbest(
        self, sentences: Sentences, n: int, fixed: Fixed = None, scheme: str | None = None
    ) -> list[list[tuple[list[str], float]]]:
        """Each sentence's n most probable (labels, probability), best first."""
        return [
            list(zip(self._names(paths.T[:found]), chances[:found], strict=True))
            for done in self._decode_lists(sentences, fixed, scheme, n=n, probabilities=True)
            for paths, chances, found in zip(
                _cut(done.best.labels.T, done.starts), done.probabilities.tolist(), done.best.found, strict=True
            )
        ]

    def marginals(self, sentences: Sentences, fixed: Fixed = None, scheme: str | None = None) -> list[np.ndarray]:
        """For each sentence, a (tokens, labels) array of probabilities, in the order of `labels`."""
        decoded = self._decode_lists(sentences, fixed, scheme, marginals=True)
        return [rows for done in decoded for rows in _cut(done.marginals, done.starts)]

    def evaluate(self, sentences: Sentences, labels: Iterable[Sequence[str]], scheme: str | None = None) -> Any:
        """The figures of `measures.compare`."""
        table = self.table_of(sentences)
        if not len(table):
            raise InputError("there is no token to evaluate on")
        return self.evaluate_table(table, from_lists(labels, table.starts), scheme)

    def evaluate_table(self, table: Any, truth: Labels, scheme: str | None = None) -> dict[str, Any]:
        guesses = np.concatenate([done.best.labels[0] for done in self.decode(table, scheme=scheme)])
        return compare(truth, Labels(self.labels, guesses), table.starts)

    def decode(
        self,
        table: Any,
        n: int = 1,
        probabilities: bool = False,
        marginals: bool = False,
        fixed: np.ndarray | None = None,
        scheme: str | None = None,
    ) -> Iterator[Tagged]:
        """`table` has a token count, `starts` and `where(token)`. `fixed` has a label's number, or FREE, for each."""
        legal = self._legal(scheme)
        for tokens, starts, tables in self.scored(table) if len(table) else self._nothing(table.starts):
            tables, chain = partition.Tables(*[array.astype(np.float64, copy=False) for array in tables]), self.chain
            if fixed is not None:
                tables = constraints.forbidding(tables, constraints.excluded(fixed[tokens], self.meanings))
            if legal is not None:
                tables, chain = constraints.only_legal(tables, chain, starts, legal)
            best = best_labellings(tables, chain, starts, n)
            if not best.found.all():
                is_free = fixed is None and scheme is None
                cause = "real values are too large to score" if is_free else "constraints leave no legal labelling"
                raise InputError(f"{table.where(tokens.start + starts[best.found.argmin()])}: this sentence's {cause}")
            chances, shares = best.scores[:, :0].copy(), tables.scores[:, :0].copy()
            if marginals:
                log_z, shares = partition.marginals(tables, chain, starts)
            elif probabilities:
                log_z, _ = partition.log_partition(tables, chain, starts)
            if probabilities:
                chances = np.exp(np.minimum(best.scores - log_z[:, None], 0))
            if self.states is not None:
                best = best._replace(labels=self.meanings[best.labels])
                shares = shares @ np.eye(len(self.labels))[self.meanings] if marginals else shares
            yield Tagged(tokens, starts, best, chances, shares)

    def _legal(self, scheme: str | None) -> constraints.Legal | None:
        asked = None if scheme is None else constraints.Legal(*legal_sequences(self.labels, scheme))
        if self.states is None:
            return asked
        if scheme not in (None, "BIO"):
            raise InputError(f"this model's labels are BIO, not {scheme}")
        return self._legal_states

    @functools.cached_property
    def _legal_states(self) -> constraints.Legal:
        return constraints.Legal(*legal_sequences(self.states or (), "BIOES"))

    def _nothing(self, starts: np.ndarray) -> list[Scored]:
        """Even an empty sentence has its one labelling."""
        chain = self.chain
        tables = np.empty((0, chain.labels)), np.zeros(chain.shared_width), np.empty((0, chain.local_width))
        return [Scored(slice(0, 0), starts, partition.Tables(*tables))] if len(starts) > 1 else []

    def _decode_lists(self, sentences: Sentences, fixed: Fixed, scheme: str | None, **wanted: Any) -> Iterator[Tagged]:
        table = self.table_of(sentences)
        ids = None if fixed is None else renumbered(from_lists(fixed, table.starts), self.labels, UNKNOWN, table.where)
        return self.decode(table, fixed=ids, scheme=scheme, **wanted)

    def _names(self, ids: np.ndarray) -> Any:
        return self._label_array[ids].tolist()

    def table_of(self, sentences: Sentences) -> Any:
        return Columns.from_sentences(sentences)

    def read_key(self, file: TextFile) -> tuple[Columns, Labels | None]:
        """A file to tag, and its labels if it has any."""
        raise InputError(f"{file.name}: this model does not read column files; use it from Python")

    @abc.abstractmethod
    def scored(self, table: Any) -> Iterator[Scored]:
        """The whole table, which is not empty, in blocks."""

    def save(self, path: PathLike) -> None:
        write_model(path, self.stored())

    def stored(self) -> StoredModel:
        header, arrays = self.contents()
        return StoredModel(
            self.task, {"kind": self.kind, "labels": self.labels, "states": self.states, **header}, arrays
        )

    @abc.abstractmethod
    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What a subclass adds to the model file's header, and its arrays."""

    @classmethod
    @abc.abstractmethod
    def from_stored(cls, stored: StoredModel) -> Self: ...

    def __reduce__(self) -> Any:
        return type(self).from_stored, (self.stored(),)


def _cut(values: Any, starts: np.ndarray) -> list[Any]:
    cuts = starts.tolist()
    return [values[cuts[s] : cuts[s + 1]] for s in range(len(cuts) - 1)]
