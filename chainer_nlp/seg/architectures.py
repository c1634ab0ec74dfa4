"""The segmenters that `--arch` chooses among."""

from chainer_nlp.crf import architectures as taggers
from chainer_nlp.training.architecture import Architecture

_CHARACTERS_TO_SEE = 6_000_000
_TAGGER = taggers.ARCHITECTURES["bilstm-crf"]

ARCHITECTURES = {
    "crf": Architecture("seg.crf:CharacterCRF", defaults={"order": 1, "c": 10.0, "threshold": 0}),
    "bilstm-crf": Architecture(
        "seg.neural:CharacterBiLSTM",
        defaults={**_TAGGER.defaults, "embed": (64, 32), "hidden": 128, "layers": 1, "dropout": 0.2, "batch_size": 64},
        rates=_TAGGER.rates,
        enough=_CHARACTERS_TO_SEE,
    ),
    "ffnn": Architecture(
        "seg.neural:WindowTagger",
        defaults={"vocab": 2500, "hidden": 100, "context": 3, "epochs": None, "optimizer": "adagrad", "clip": 5.0},
        rates={"sgd": 0.02, "adagrad": 0.3, "adam": 0.003},
        enough=_CHARACTERS_TO_SEE,
        tied={"embed": "hidden"},
        is_float32=True,
    ),
}
