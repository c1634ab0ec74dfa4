"""The model file; no Chainer."""
