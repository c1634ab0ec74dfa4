"""The one training loop, with its settings, optimiser, checkpoints and plots."""
