"""Reading, vocabularies and batches; no Chainer."""
