"""sklearn-crfsuite's names: `import chainer_nlp.crfsuite as sklearn_crfsuite`."""

from chainer_nlp.crf.estimator import CRFEstimator as CRF
from chainer_nlp.crf.frontends.word_features import built_in_features
from chainer_nlp.crfsuite import metrics, scorers, utils

__all__ = ["CRF", "built_in_features", "metrics", "scorers", "utils"]
