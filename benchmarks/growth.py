"""Whole commands and public calls on 10, 5,000 and 50,000 lines.

A cost that grows with the job is ten times as large, beyond start-up, at the last size as at the one before.
"""

import collections
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import chainer_nlp
from benchmarks.article import lines as corpus
from benchmarks.timing import program, run_process, seconds

SIZES = 10, 5000, 50_000
_SMALL = "--epochs 1 --patience 0 --hidden 32 --embed 32 --layers 1"

# In order, as each may read what an earlier one wrote. Networks are small, so that the rest of the work shows.
COMMANDS = {
    "`lm train --arch ngram`": "lm train en ngram --arch ngram",
    "`lm export`": "lm export ngram ngram.arpa",
    "`lm score --details`, n-gram": "lm score ngram en --details",
    "`lm score`, ARPA": "lm score ngram.arpa en",
    "`lm train`, LSTM": f"lm train en lstm {_SMALL}",
    "`lm train --init`": "lm train en further --init lstm --epochs 1 --patience 0",
    "`lm combine`": "lm combine ngram lstm mixture --dev en",
    "`lm score`, mixture": "lm score mixture en",
    "`mt train`": f"mt train ja en mt {_SMALL}",
    "`mt translate`": "mt translate translator ja",
    "`mt translate --glossary`": "mt translate translator ja --glossary glossary",
    "`mt combine`": "mt combine translator translator ensemble",
    "`mt translate`, ensemble": "mt translate ensemble ja",
    "`quantize`": "quantize mt mt.int8",
    "`info`": "info mixture",
    "`crf train`, spans and a word list": "crf train spans.jsonl crf --word-list words",
    "`crf tag --format json`": "crf tag crf en --format json",
    "`crf tag --format conllu`": "crf tag crf en --format conllu",
    "`crf evaluate --errors --confusions --unseen`": "crf evaluate crf columns --errors --confusions --unseen",
    "`crf train --arch bilstm-crf --vectors`": f"crf train columns bilstm --arch bilstm-crf --vectors vectors {_SMALL}",
    "`crf tag`, BiLSTM-CRF": "crf tag bilstm en",
    "`crf_learn -a MIRA`": "crfpp learn -a MIRA -m 10 template columns mira",
    "`seg train --dictionary`": "seg train ja seg --dictionary dictionary",
    "`seg split --dictionary --json`": "seg split seg unspaced --dictionary dictionary --json",
}


def _label(word: str) -> str:
    return "B-LONG" if len(word) > 6 else "O"


def write_inputs(size: int) -> list[str]:
    """Word lists, glossaries and vectors grow with the text."""
    ja, en = (corpus(f"small_parallel_enja/train.{side}")[:size] for side in ("ja", "en"))
    ja_words, en_words = (sorted(set(" ".join(side).split())) for side in (ja, en))
    vectors = np.random.default_rng(0).normal(size=(len(en_words), 50)).round(3).tolist()

    def spans(line: str) -> str:
        return json.dumps({"text": line, "label": [[*found.span(), "LONG"] for found in re.finditer(r"\S{7,}", line)]})

    files = {
        "ja": ja,
        "en": en,
        "unspaced": [line.replace(" ", "") for line in ja],
        "dictionary": [word for word in ja_words if len(word) > 1],
        "glossary": [f"{word}\tterm" for word in ja_words if len(word) > 2],
        "words": [f"{word}\tWORD" for word in en_words[::3]],
        "vectors": [" ".join(map(str, [word, *vector])) for word, vector in zip(en_words, vectors, strict=True)],
        "spans.jsonl": list(map(spans, en)),
        "columns": ["".join(f"{word} {_label(word)}\n" for word in line.split()) for line in en],
        "template": ["U0:%x[0,0]", "U1:%x[-1,0]", "B"],
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines), "utf-8")
    return en


def calls(lines: list[str]) -> dict[str, Callable[[], Any]]:
    ngram, tagger, segmenter = map(chainer_nlp.load, ("ngram", "crf", "seg"))
    unspaced = Path("unspaced").read_text("utf-8").split("\n")
    features = [[{"word": word, "end": word[-2:]} for word in line.split()] for line in lines]
    labels = [list(map(_label, line.split())) for line in lines]

    def word_by_word() -> None:
        for line in lines:
            state = ngram.start_state()
            for word in line.split():
                _, state = ngram.score_next(state, word)

    return {
        "`score_next`, each word": word_by_word,
        "`full_scores`, each line": lambda: [list(ngram.full_scores(line)) for line in lines],
        "`tag_text`": lambda: list(tagger.tag_text(lines)),
        "`tag_text`, each of the first 5,000 lines": lambda: [list(tagger.tag_text([line])) for line in lines[:5000]],
        "`split`, each line": lambda: [segmenter.split([line]) for line in unspaced],
        "estimator `fit`, `arow`": lambda: chainer_nlp.CRFEstimator("arow", max_iterations=10).fit(features, labels),
    }


def main() -> None:
    write_inputs(5000)
    run_process([program("chainer-nlp"), "mt", "train", "ja", "en", "translator", *_SMALL.split(), "--epochs", 4])
    times: dict[str, list[float]] = collections.defaultdict(list)
    peaks = {}
    for size in SIZES[0], *SIZES:  # the first compiles
        lines = write_inputs(size)
        for name, words in COMMANDS.items():
            done = run_process([program("chainer-nlp"), *words.split()])
            times[name].append(done.seconds)
            peaks[name] = f"peak {done.resident:.0f} MB"
        for name, call in calls(lines).items():
            times[name].append(seconds(call))
    for name, (_, *found) in times.items():
        print(f"| {name} | {', '.join(f'{taken:.2g}' for taken in found)} | | | | {peaks.get(name, '')} |")
