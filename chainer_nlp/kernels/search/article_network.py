"""The article's encoder-decoder, whose formulas are in `mt.encoder_decoder`, as a `beams.Network`."""

from typing import NamedTuple

from chainer_nlp.kernels.runtime import buffers
from chainer_nlp.kernels.runtime.dispatch import Array
from chainer_nlp.kernels.runtime.vectors import copy_row, zero_row
from chainer_nlp.kernels.search.beams import Rows
from chainer_nlp.kernels.search.layers import Layer, Team, linear, lstm, multiply


class _Space(NamedTuple):
    states: Array  # (2, 2, rows, H): for even and odd steps, c and p or q
    gathered: Array  # (rows, H)
    lateral: Array  # (rows, 4H)
    gates: Array  # (4H,)


class ArticleNetwork(NamedTuple):
    sources: Array  # w_ip tanh(w_xi[x]), for each word x
    w_pp: Layer
    w_pq: Layer
    w_yq: Array
    w_qq: Layer
    w_qj: Layer
    output: Layer

    @property
    def source_words(self) -> int:
        return len(self.sources)

    @property
    def top_width(self) -> int:
        return len(self.w_qj.b)

    def new_space(self, parts: int, rows: int, tokens: int) -> _Space:
        hidden = len(self.w_qq.b) // 4
        shapes = _Space((2, 2, rows, hidden), (rows, hidden), (rows, 4 * hidden), (4 * hidden,))
        return _Space(*[buffers.empty((parts, *shape), self.sources.dtype) for shape in shapes])

    def begin(self, space: _Space, part: int, team: Team, ids: Array, starts: Array) -> None:
        count = len(starts) - 1
        c, p = space.states[part, 0, 0], space.states[part, 0, 1]
        lateral = space.lateral[part]
        for s in range(count):
            zero_row(c[s])
            zero_row(p[s])
        first = 0  # the sources before it have ended
        for t in range(starts[-1] - starts[-2]):
            while starts[first] + t >= starts[first + 1]:
                first += 1
            multiply(team, p[first:count], self.w_pp.W[0], lateral[first:])
            for s in range(first, count):
                word = ids[starts[s + 1] - 1 - t]
                lstm(self.sources[word], lateral[s], self.w_pp.b, space.gates[part], c[s], c[s], p[s])

    def step(
        self, space: _Space, part: int, team: Team, starts: Array, rows: Rows, top: Array, attention: Array
    ) -> None:
        """The first step is the bridge, which reads no word."""
        old = space.states[part, rows.length % 2]
        new = space.states[part, 1 - rows.length % 2]
        gathered = space.gathered[part, : len(rows.parents)]
        lateral = space.lateral[part]
        layer = self.w_qq if rows.length else self.w_pq
        for family in range(len(rows.parents)):
            copy_row(old[1, rows.parents[family]], gathered[family])
        multiply(team, gathered, layer.W[0], lateral)
        for n in range(len(rows.words)):
            family = rows.families[n]
            inputs = self.w_yq[
                rows.words[n], : len(layer.b) if rows.length else 0
            ]  # past its end, a row reads as zeros
            lstm(
                inputs, lateral[family], layer.b, space.gates[part], old[0, rows.parents[family]], new[0, n], new[1, n]
            )
        linear(team, new[1, : len(rows.words)], self.w_qj, True, top)
