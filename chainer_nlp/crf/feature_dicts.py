"""A `CRFEstimator` that was pickled with a model of format 1 looks for its tagger's class here."""

from chainer_nlp.crf.frontends.feature_dicts import DictTagger

__all__ = ["DictTagger"]
