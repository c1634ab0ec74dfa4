"""A CRF layer for PyTorch, with the constructor, methods and `state_dict` of pytorch-crf. It imports no Chainer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chainer_nlp.errors import InputError
from chainer_nlp.kernels.crf.constraints import FREE, Legal, excluded
from chainer_nlp.kernels.crf.decoder import Decoder
from chainer_nlp.kernels.crf.labelling import labelling_for, losses
from chainer_nlp.kernels.crf.lattice import chain_for
from chainer_nlp.kernels.crf.partition import Tables
from chainer_nlp.text.schemes import legal_sequences
from chainer_nlp.text.sequences import check_ids, cut_at, starts_from

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("chainer_nlp.pytorch needs PyTorch: pip install torch") from error

_IGNORED = -100  # PyTorch's usual `ignore_index`
_REDUCTIONS = "none", "sum", "mean", "token_mean"


class CRF(torch.nn.Module):
    """Emissions are (length, batch, num_tags), and tags and masks (length, batch), unless `batch_first`.

    Tokens where the mask is off are left out, wherever they are. All is computed on the CPU, in float32 or, for float64
    emissions, in float64; results and gradients go back to the inputs' device.

    Args:
        num_tags: the number of labels.
        batch_first: whether the batch is the first axis.
        order: how many earlier labels each depends on. Each order k > 1 adds a parameter `transitions{k}`.
        labels: the labels' names, which a `scheme` needs.
        scheme: "BIO", "BIOES", "BMES" or "BILOU": `decode`, `nbest` and `marginals` consider only legal sequences.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        order: int = 1,
        labels: Sequence[str] | None = None,
        scheme: str | None = None,
    ) -> None:
        if num_tags <= 0:
            raise InputError(f"invalid number of tags: {num_tags}")
        if order < 1:
            raise InputError(f"the order must be at least 1, not {order}")
        if scheme is not None and len(labels or ()) != num_tags:
            raise InputError(f"a scheme needs `labels`, with a name for each of the {num_tags} tags")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.order = order
        self._factors = tuple(tuple(range(-k, 1)) for k in range(1, order + 1))
        chain_for(num_tags, self._factors, ())  # refuses an impossible size before it is allocated
        self._legal = None if scheme is None else Legal(*legal_sequences(list(labels or ()), scheme))
        self._transition_names = ["transitions", *(f"transitions{k}" for k in range(2, order + 1))]
        self.start_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.end_transitions = torch.nn.Parameter(torch.empty(num_tags))
        for axes, name in enumerate(self._transition_names, 2):
            setattr(self, name, torch.nn.Parameter(torch.empty([num_tags] * axes)))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in self._tables():
            torch.nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}" + f", order={self.order}" * (self.order > 1)

    def forward(
        self, emissions: torch.Tensor, tags: torch.Tensor, mask: torch.Tensor | None = None, reduction: str = "sum"
    ) -> torch.Tensor:
        """The log likelihood of the tags. `reduction` is "none", "sum", "mean" (over sentences) or "token_mean".

        A tag of -1 or -100 is unknown, and the likelihood is then summed over all that it could be.
        """
        if reduction not in _REDUCTIONS:
            raise InputError(f"invalid reduction: {reduction}")
        batch = _Batch(self, emissions, mask)
        labelling = labelling_for(batch.chain, batch.label_numbers(tags), batch.starts)
        weight = {"none": None, "sum": 1, "mean": 1 / len(batch.lengths), "token_mean": 1 / max(1, len(batch.places))}
        return _LogLikelihood.apply(batch, labelling, weight[reduction], emissions, *self._tables())

    def decode(
        self, emissions: torch.Tensor, mask: torch.Tensor | None = None, fixed: torch.Tensor | None = None
    ) -> list[list[int]]:
        """Each sentence's most probable tags. `fixed` is shaped as tags are, with -1 for each tag that is free."""
        batch = _Batch(self, emissions, mask)
        return cut_at(batch.decoder(fixed).best().labels[0].tolist(), batch.starts)

    def nbest(
        self, emissions: torch.Tensor, n: int, mask: torch.Tensor | None = None, fixed: torch.Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """For each sentence, its n most probable (tags, natural-log probability), best first."""
        batch = _Batch(self, emissions, mask)
        return [[(tags.tolist(), value) for tags, value in found] for found in batch.decoder(fixed).ranked(n)]

    def marginals(
        self, emissions: torch.Tensor, mask: torch.Tensor | None = None, fixed: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Each tag's probability at each token, shaped as the emissions; 0 where the mask is off. No gradient."""
        batch = _Batch(self, emissions, mask)
        return batch.padded(batch.decoder(fixed).marginals()).to(emissions.device)

    def _tables(self) -> list[torch.Tensor]:
        return [self.start_transitions, self.end_transitions, *(getattr(self, name) for name in self._transition_names)]


def _on_host(tensor: torch.Tensor, dtype: torch.dtype) -> np.ndarray:
    return tensor.detach().to("cpu", dtype).numpy()


class _Batch:
    """A caller's tensors, checked, and without their padding."""

    def __init__(self, layer: CRF, emissions: torch.Tensor, mask: torch.Tensor | None) -> None:
        if emissions.dim() != 3:
            raise InputError(f"emissions must have dimension of 3, got {emissions.dim()}")
        if emissions.size(2) != layer.num_tags:
            raise InputError(f"expected last dimension of emissions is {layer.num_tags}, got {emissions.size(2)}")
        self.shape = tuple(emissions.shape)
        self.legal = layer._legal
        self.chain = chain_for(layer.num_tags, layer._factors, ())
        is_on = np.ones(self.shape[:2], bool) if mask is None else self._like_tags(mask, "mask", torch.bool)
        numbers = np.arange(is_on.size).reshape(is_on.shape)
        if not layer.batch_first:
            is_on, numbers = is_on.T, numbers.T
        if not len(is_on):
            raise InputError("the batch is empty")
        self.places = numbers[is_on]
        self.lengths = is_on.sum(axis=1)
        self.starts = starts_from(self.lengths)
        self.firsts, self.lasts = self.starts[:-1][self.lengths > 0], self.starts[1:][self.lengths > 0] - 1

        dtype = torch.float64 if emissions.dtype == torch.float64 else torch.float32
        start, end, *transitions = (_on_host(table, dtype) for table in layer._tables())
        scores = _on_host(emissions, dtype).reshape(-1, layer.num_tags).take(self.places, axis=0)
        scores[self.firsts] += start
        scores[self.lasts] += end
        self.tables = Tables(scores, np.concatenate(transitions, axis=None), scores[:, :0].copy())

    def _like_tags(self, tensor: torch.Tensor, name: str, dtype: torch.dtype) -> np.ndarray:
        if tuple(tensor.shape) != self.shape[:2]:
            shapes = f"got {self.shape[:2]} and {tuple(tensor.shape)}"
            raise InputError(f"the first two dimensions of emissions and {name} must match, {shapes}")
        return _on_host(tensor, dtype)

    def label_numbers(self, tags: torch.Tensor) -> np.ndarray:
        labels = self._like_tags(tags, "tags", torch.int64).take(self.places)
        labels[labels == _IGNORED] = FREE
        check_ids(labels[labels != FREE], self.chain.labels)
        return labels

    def decoder(self, fixed: torch.Tensor | None) -> Decoder:
        forbidden = None if fixed is None else excluded(self.label_numbers(fixed), np.arange(self.chain.labels))
        return Decoder(self.tables, self.chain, self.starts, forbidden, self.legal)

    def padded(self, rows: np.ndarray) -> torch.Tensor:
        whole = np.zeros(self.shape, self.tables.scores.dtype)
        whole.reshape(-1, self.shape[2])[self.places] = rows
        return torch.from_numpy(whole)

    def by_input(self, gradients: Any) -> list[torch.Tensor]:
        """Those of the emissions, and of the layer's tables."""
        scores, shared, _ = gradients
        ends = scores[self.firsts].sum(axis=0), scores[self.lasts].sum(axis=0)
        flat = np.split(shared, self.chain.bases[1:])
        tables = [table.reshape([self.chain.labels] * axes) for axes, table in enumerate(flat, 2)]
        return [self.padded(scores), *map(torch.from_numpy, [*ends, *tables])]


class _LogLikelihood(torch.autograd.Function):
    """`weight` is every sentence's in the sum, or None for no sum. If it is known, one pass gives the gradient too."""

    @staticmethod
    def forward(context: Any, batch: _Batch, labelling: Any, weight: float | None, *inputs: torch.Tensor) -> Any:
        with_gradients = weight is not None and any(context.needs_input_grad)
        weights = np.full(len(batch.lengths), -float(weight or 0)) if with_gradients else None
        each, context.gradients = losses(batch.tables, labelling, weights)
        context.batch, context.labelling = batch, labelling
        context.kinds = [(tensor.device, tensor.dtype) for tensor in inputs]
        result = np.asarray(-each if weight is None else -weight * each.sum(), batch.tables.scores.dtype)
        return torch.from_numpy(result).to(inputs[0].device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, d_result: torch.Tensor) -> Any:
        factors = _on_host(d_result, torch.float64)
        if context.gradients is None:
            gradients: Any = losses(context.batch.tables, context.labelling, -factors)[1]
        else:
            gradients = [gradient * float(factors) for gradient in context.gradients]
        found = zip(context.batch.by_input(gradients), context.kinds, strict=True)
        return None, None, None, *(gradient.to(*kind) for gradient, kind in found)
