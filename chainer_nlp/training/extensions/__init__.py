"""Extensions of Chainer's Trainer, which `training.loop` puts in order."""
