from pathlib import Path

import pytest

from chainer_nlp import InputError
from chainer_nlp.seg.corpus import segmented
from chainer_nlp.text.reader import TextFile

SENTENCES = [line.split() for line in ["猫 が 公園 で 寝る 。", "学生 が 1/2 を 読む 。"] * 6]


def columns(rows_of):
    return "\n".join(
        "".join(f"{row}\n" for n, word in enumerate(words, 1) for row in rows_of(n, word)) for words in SENTENCES
    )


def bmes(word):
    return "S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E"


CORPORA = {
    "word/TAG": "\n".join(" ".join(f"{word}/名詞" for word in words) for words in SENTENCES),
    "word_TAG": "\n".join(" ".join(f"{word}_NN" for word in words) for words in SENTENCES),
    "CoNLL-U": "# text = x\n" + columns(lambda n, word: [f"{n}\t{word}" + "\t_" * 8]),
    "BMES": columns(lambda n, word: map("{}\t{}".format, word, bmes(word))),
    "BI between spaces": columns(lambda n, word: map("{} {}-N".format, word, "b" + "i" * 9)),
    "a word and its tag": columns(lambda n, word: [f"{word}\tT{len(word)}"]),
}


def read(text):
    Path("file").write_text(text, "utf-8")
    found = segmented(TextFile("file"), "")
    return found.codes.tolist(), found.spaced.tolist(), found.starts.tolist()


@pytest.mark.parametrize("name", CORPORA)
def test_an_annotated_corpus_gives_its_words(name):
    assert read(CORPORA[name]) == read("\n".join(map(" ".join, SENTENCES)))


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{n}\t{' '.join(words)}\n" for n, words in enumerate(SENTENCES)),
        columns(lambda n, word: [f"{letter}\t{'B-X' if n == 1 else 'O'}" for letter in word]),
        columns(lambda n, word: [f"{word}\t名詞,一般"]).replace("\n\n", "\nEOS\n"),
    ],
    ids=["numbered sentences", "entities", "an analyser's output"],
)
def test_other_columns_are_refused(text):
    with pytest.raises(InputError, match=r"^file"):
        read(text)
