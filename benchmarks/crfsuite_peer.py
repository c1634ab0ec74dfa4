"""python-crfsuite with the features of `crf.ORDER1`: `learn TRAIN MODEL` or `test MODEL KEY RESULT`."""

import sys
from collections.abc import Iterator

import pycrfsuite


def sentences(path: str) -> Iterator[list[str]]:
    with open(path, encoding="utf-8") as file:
        return (block.split("\n") for block in file.read().strip("\n").split("\n\n"))


def features_and_labels(lines: list[str]) -> tuple[list[list[str]], tuple[str, ...]]:
    """Written out in full, which is twice as fast as interpreting the templates."""
    words, tags, labels = zip(*map(str.split, lines), strict=True)
    w, p = (("B_1", "B_0", *column, "E_0", "E_1") for column in (words, tags))
    windows = zip(w, w[1:], w[2:], w[3:], w[4:], p, p[1:], p[2:], p[3:], p[4:], strict=False)
    return [
        [
            f"a{w0}", f"b{w1}", f"c{w2}", f"d{w3}", f"e{w4}", f"f{w1} {w2}", f"g{w2} {w3}",
            f"h{p0}", f"i{p1}", f"j{p2}", f"k{p3}", f"l{p4}", f"m{p0} {p1}", f"n{p1} {p2}", f"o{p2} {p3}",
            f"p{p3} {p4}", f"q{p0} {p1} {p2}", f"r{p1} {p2} {p3}", f"s{p2} {p3} {p4}",
        ]
        for w0, w1, w2, w3, w4, p0, p1, p2, p3, p4 in windows
    ], labels  # fmt: skip


def learn(train: str, model: str) -> None:
    trainer = pycrfsuite.Trainer(params={"c1": 0, "c2": 0.5}, verbose=False)
    for lines in sentences(train):
        trainer.append(*features_and_labels(lines))
    trainer.train(model)
    print(f"parameter number: {trainer.logparser.featgen_num_features}")
    print("iter: {num} obj: {loss}".format(**trainer.logparser.last_iteration))


def test(model: str, key: str, result: str) -> None:
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    with open(result, "w", encoding="utf-8") as file:
        for lines in sentences(key):
            guesses = tagger.tag(features_and_labels(lines)[0])
            file.write("".join([f"{line}\t{guess}\n" for line, guess in zip(lines, guesses, strict=True)]) + "\n")


if __name__ == "__main__":
    (learn if sys.argv[1] == "learn" else test)(*sys.argv[2:])
