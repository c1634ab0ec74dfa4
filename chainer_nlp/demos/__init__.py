"""The experiments behind `make train-*`. Like the commands, they print."""
