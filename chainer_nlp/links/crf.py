"""A CRF output layer."""

from typing import Any

import chainer
import numpy as np

from chainer_nlp import functions
from chainer_nlp.kernels.backend import Array
from chainer_nlp.kernels.crf.lattice import chain_for


class CRF(chainer.Link):
    """Learns a transition table for each order from 1 to `order`, as `order1` (L, L), `order2` (L, L, L) and so on.

    The methods take per-token `scores`, and the options and constraints that `functions.crf` describes.
    """

    def __init__(self, labels: int, order: int = 1) -> None:
        super().__init__()
        chain_for(labels, (tuple(range(-order, 1)),), ())  # refuses an impossible size before it is allocated
        self.order = order
        with self.init_scope():
            for k in range(1, order + 1):
                setattr(self, f"order{k}", chainer.Parameter(0, (labels,) * (k + 1)))

    @property
    def transitions(self) -> list[chainer.Parameter]:
        return [getattr(self, f"order{k}") for k in range(1, self.order + 1)]

    def forward(self, scores: Any, labels: Any, *, reduce: str, **options: Any) -> chainer.Variable:
        """The loss, -ln P(labels)."""
        return -functions.crf_log_likelihood(scores, labels, self.transitions, reduce=reduce, **options)

    def viterbi(self, scores: Any, **options: Any) -> list[np.ndarray]:
        return functions.crf_viterbi(scores, self.transitions, **options)

    def nbest(self, scores: Any, n: int, **options: Any) -> list[list[tuple[np.ndarray, float]]]:
        return functions.crf_nbest(scores, self.transitions, n=n, **options)

    def marginals(self, scores: Any, **options: Any) -> list[Array]:
        return functions.crf_marginals(scores, self.transitions, **options)
