"""Attention as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

from chainer_nlp.errors import InputError
from chainer_nlp.training.plot import save_picture

MAX_TOKENS = 200


def _font_for(tokens: Sequence[str]) -> font_manager.FontProperties:
    """An installed font with every character. The system is searched afresh, to find one installed just now."""
    needed = {ord(character) for token in tokens for character in token}
    installed = sorted(
        font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path)
    )
    for path in [font_manager.findfont("DejaVu Sans"), *installed]:
        try:
            if needed <= font_manager.get_font(path).get_charmap().keys():
                return font_manager.FontProperties(fname=path, size=11)
        except (OSError, RuntimeError):  # a font that FreeType cannot use
            continue
    raise InputError(
        f"no installed font can draw {max(tokens, key=lambda token: max(token))!r}; install a Noto font for its script "
        "(for Japanese, Chinese or Korean, Noto Sans CJK: `apt install fonts-noto-cjk`)"
    )


def draw_attention(source: Sequence[str], target: Sequence[str], weights: np.ndarray, path: Path) -> None:
    """`weights` has a row for each target token, and a column for each source token."""
    if max(weights.shape) > MAX_TOKENS:
        raise InputError(f"a heat map shows at most {MAX_TOKENS} tokens a side, not {max(weights.shape)}")
    figure = Figure(figsize=(2.8 + 0.42 * len(source), 1.6 + 0.36 * len(target)), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto"), label="attention")
    axes.xaxis.tick_top()
    slant: dict[str, Any] = (
        {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if max(map(len, source)) > 2 else {}
    )
    axes.set_xticks(range(len(source)), source, fontproperties=_font_for(source), parse_math=False, **slant)
    axes.set_yticks(range(len(target)), target, fontproperties=_font_for(target), parse_math=False)
    save_picture(figure, path)
