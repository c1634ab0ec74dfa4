"""Layers that several tasks use."""

from chainer_nlp.links.crf import CRF
from chainer_nlp.links.embedding import Embedding
from chainer_nlp.links.linear import Linear

__all__ = ["CRF", "Embedding", "Linear"]
