"""The language models that `--arch` chooses among."""

from chainer_nlp.training.architecture import Architecture, users_own

_WORDS_TO_SEE = 5_000_000
# The LSTM's defaults under --bptt, where a batch has as many streams as its size.
RUNNING_WORDS_TO_SEE = 12_500_000
RUNNING_TEXT = {"batch_size": 32, "weight_decay": 0.15}

ARCHITECTURES = {
    "lstm": Architecture(
        "lm.lstm:LSTMLM",
        defaults={
            "tokenizer": "auto",
            "vocab": 20_000,
            "embed": 256,
            "hidden": 512,
            "layers": 1,
            "tie": True,
            "dropout": 0.3,
            "bptt": 0,
            "epochs": None,
            "patience": None,
            "optimizer": "adam",
            "schedule": "linear",
            "warmup": 0.03,
            "weight_decay": 0.1,
            "precision": "auto",
        },
        rates={"sgd": 0.5, "adagrad": 0.05, "adam": 0.004},
        enough=_WORDS_TO_SEE,
        gentleness=0.05,
    ),
    "rnn": Architecture(
        "lm.rnn:RNNLM",
        defaults={
            "tokenizer": "auto",
            "vocab": 10_000,
            "hidden": 100,
            "epochs": 10,
            "optimizer": "adam",
            "schedule": "linear",
        },
        rates={"sgd": 0.1, "adagrad": 0.05, "adam": 0.003},
        tied={"embed": "hidden"},
        is_float32=True,
    ),
    "ngram": Architecture(
        "lm.ngram.model:NgramModel", defaults={"tokenizer": "auto", "order": 5, "vocab": None, "prune": 0}
    ),
}
USERS_OWN = users_own("lm.network:LanguageNetwork", _WORDS_TO_SEE, tokenizer="auto", vocab=20_000, bptt=0)
