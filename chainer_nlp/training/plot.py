"""Learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from chainer_nlp.errors import InputError
from chainer_nlp.store.atomic import replacing

_PANELS = {
    "loss (nats per word)": {"loss": "training", "dev_loss": "dev"},
    "dev BLEU": {"dev_bleu": "dev"},
    "dev perplexity": {"dev_perplexity": "dev"},
}


def plot_history(history: Sequence[Mapping[str, float]], title: str, path: Path) -> None:
    """Draw a model's `history`, with a panel for each kind of figure in it."""
    panels = {label: curves for label, curves in _PANELS.items() if curves.keys() & history[0].keys()}
    figure = Figure(figsize=(5 * len(panels), 3.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, (label, curves) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for key, name in curves.items():
            if key in history[0]:
                points = [row["epoch"] for row in history], [row[key] for row in history]
                axes.plot(*points, marker=".", label=name, color="C1" if name == "dev" else "C0")
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        if len(axes.lines) > 1:
            axes.legend()
    save_picture(figure, path)


def save_picture(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    with replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=110)
