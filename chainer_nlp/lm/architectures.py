"""The language models that `--arch` chooses among."""

from chainer_nlp.training.architecture import Architecture, users_own

_WORDS_TO_SEE = 5_000_000

ARCHITECTURES = {
    "lstm": Architecture(
        "lm.lstm:LSTMLM",
        defaults={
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
    ),
    "rnn": Architecture(
        "lm.rnn:RNNLM",
        defaults={"vocab": 10_000, "hidden": 100, "epochs": 10, "optimizer": "adam", "schedule": "linear"},
        rates={"sgd": 0.1, "adagrad": 0.05, "adam": 0.003},
        tied={"embed": "hidden"},
        is_float32=True,
    ),
    "ngram": Architecture("lm.kneser_ney:KneserNey", defaults={"order": 5, "vocab": None}),
}
USERS_OWN = users_own("lm.network:LanguageNetwork", _WORDS_TO_SEE, vocab=20_000, bptt=0)
