"""From raw text: the segmenter beside MeCab, and `crf tag` beside `crf_test` on the same tokens."""

from pathlib import Path

import fugashi

import chainer_nlp
from benchmarks.raw_tagging import as_written
from benchmarks.timing import compare, data_file, median_process, program, report, run_process
from chainer_nlp.crf.files.reading import read_annotated
from chainer_nlp.text.reader import TextFile
from chainer_nlp.text.sequences import cut_at

TOKENS = 1_000_000


def segmenter() -> None:
    """On lines that it was not trained on."""
    text = list(TextFile(data_file("small_parallel_enja/train.ja")))
    ours = chainer_nlp.train_segmenter(text[:40_000])
    parse = fugashi.Tagger("-Owakati").parse
    lines = [line.replace(" ", "") for line in text[40_000:]]
    peers = {"MeCab": lambda: list(map(parse, lines))}
    compare(f"segmenting a list, {sum(map(len, lines)):,} characters", lambda: ours.add_spaces(lines), peers)
    compare(
        "the same, into lists of words",
        lambda: ours.split(lines),
        {"MeCab": lambda: [parse(line).split() for line in lines]},
    )
    compare("the same, one line a call", lambda: [ours.add_spaces([line]) for line in lines], peers)
    chainer_nlp.set_threads(1)
    compare("the list, on one thread", lambda: ours.add_spaces(lines), peers)
    chainer_nlp.set_threads(None)


def tagger() -> None:
    command = [program("chainer-nlp"), "crf"]
    run_process([*command, "train", data_file("conll2002_dutch/dev.txt"), "model"])
    table = read_annotated(TextFile(data_file("conll2002_dutch/train.txt")))[0]
    sentences = cut_at(table.whole_cells(0).each(), table.starts) * -(-TOKENS // len(table))
    Path("raw").write_text("".join(as_written(sentence) + "\n" for sentence in sentences), "utf-8")
    Path("key").write_text("".join("\n".join(sentence) + "\n\n" for sentence in sentences), "utf-8")
    given = median_process([program("crf_test"), "model", "key", "-"], 3)
    for form in "columns", "json":
        done = median_process([*command, "tag", "model", "raw", "--format", form], 3)
        report(f"`crf tag`, a million tokens, as {form}", done.seconds, given.seconds, "our `crf_test`", done.memory)


def main() -> None:
    segmenter()
    tagger()
