"""N-gram language models. Nothing here imports Chainer."""
