"""The taggers without templates that `--arch` chooses among."""

from chainer_nlp.training.architecture import Architecture

ARCHITECTURES = {
    "crf": Architecture("crf.frontends.built_in:BuiltInTagger", defaults={"order": 1, "c": 3.0, "threshold": 1}),
    "bilstm-crf": Architecture(
        "crf.neural.tagger:NeuralTagger",
        defaults={
            "vocab": 100_000,
            "embed": (100, 50),
            "hidden": 256,
            "layers": 2,
            "order": 1,
            "dropout": 0.3,
            "epochs": None,
            "optimizer": "adam",
            "schedule": "linear",
            "warmup": 0.03,
            "weight_decay": 0.02,
            "batch_size": 32,
            "precision": "auto",
        },
        rates={"sgd": 0.1, "adagrad": 0.05, "adam": 0.004},
        enough=5_000_000,
    ),
}
