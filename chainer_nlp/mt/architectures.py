"""The translators that `--arch` chooses among."""

from chainer_nlp.training.architecture import Architecture, users_own

_TOKENS_TO_SEE = 19_000_000  # of both sides
_AUTO = "auto", "auto"

ARCHITECTURES = {
    "attention": Architecture(
        "mt.attention:AttentionModel",
        defaults={
            "tokenizer": _AUTO,
            "vocab": (16_000, 16_000),
            "embed": (256, 256),
            "hidden": 256,
            "layers": 2,
            "tie": True,
            "dropout": 0.25,
            "word_dropout": 0.1,
            "label_smoothing": 0.1,
            "vary": 0.2,
            "epochs": None,
            "patience": None,
            "optimizer": "adam",
            "schedule": "linear",
            "warmup": 0.05,
            "weight_decay": 0.15,
            "average": 0.08,
            "batch_size": 128,
            "precision": "auto",
        },
        rates={"sgd": 0.5, "adagrad": 0.05, "adam": 0.003},
        enough=_TOKENS_TO_SEE,
        gentleness=0.05,
    ),
    "encdec": Architecture(
        "mt.encoder_decoder:EncoderDecoder",
        defaults={
            "tokenizer": _AUTO,
            "vocab": (2000, 2000),
            "embed": (100, 100),
            "hidden": 100,
            "epochs": 30,
            "optimizer": "sgd",
        },
        rates={"sgd": 0.7, "adagrad": 0.1, "adam": 0.002},
        is_float32=True,
    ),
}
USERS_OWN = users_own(
    "mt.network:TranslationNetwork", _TOKENS_TO_SEE, tokenizer=_AUTO, vocab=(16_000, 16_000), label_smoothing=0, vary=0
)
