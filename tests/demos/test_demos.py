import functools
import hashlib
import http.server
import re
import threading
from pathlib import Path

import pytest

from chainer_nlp.demos import datasets


def test_translation_demo_says_it_is_on_the_sample_and_shows_the_progression(cli):
    done = cli("demo mt --out .")
    assert "!!! NO CORPUS" in done.err
    assert re.search(r"^input: She looks happy\..*\noutput:\n1: .+\| article: she is a of of of \.$", done.out, re.M)
    firsts = re.findall(r" (\d+) +\(article: ", done.out)
    assert len(firsts) == 3
    assert all(int(epoch) > 1 for epoch in firsts)
    assert re.search("Test BLEU .* SAMPLE", done.out)
    assert Path("sample-mt.png").read_bytes().startswith(b"\x89PNG")
    assert cli("mt translate sample-mt.model", "私 は".encode()).out.strip()


def test_language_model_demo_reports_whichever_model_wins(cli):
    done = cli("demo lm --out . --sample --epochs 1")
    assert done.out.count("1: dev perplexity") == 2
    sgd, adam, ngram = map(float, re.findall(r"(?m)^  (?:RNN|modified).* (\d+\.\d\d)$", done.out))
    assert ngram < min(sgd, adam)
    assert "% behind this one." in done.out


@pytest.mark.parametrize("side", ["ja", "en"])
def test_the_samples_dev_and_test_sentences_are_held_out(side):
    lines = [
        line for path in (datasets.DATA / "sample_enja").glob(f"*.{side}") for line in path.read_bytes().splitlines()
    ]
    assert len(set(lines)) == len(lines) > 2900


def test_segmentation_demo_scores_both_models(cli):
    done = cli("demo seg --sample --epochs 2")
    assert [float(f1) > 90 for f1 in re.findall(r"(?:CRF|network) +(\d+\.\d\d)\n", done.out)] == [True, True]
    assert Path("runs/sample-seg.model").exists()


@pytest.fixture
def server():
    Path("served").mkdir()
    Path("served/train.en").write_bytes(b"hello\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_a_download_is_checked_and_then_cached(server):
    checksum, folder = hashlib.sha256(b"hello\n").hexdigest(), Path("cache")
    with pytest.raises(datasets.UnavailableError, match="wrong checksum"):
        datasets.download(server, {"train.en": "0" * 64}, folder)
    assert not list(folder.iterdir())
    with pytest.raises(datasets.UnavailableError, match="HTTPError"):
        datasets.download(server, {"missing": checksum}, folder)
    datasets.download(server, {"train.en": checksum}, folder)
    Path("served/train.en").unlink()
    assert (datasets.download(server, {"train.en": checksum}, folder) / "train.en").read_bytes() == b"hello\n"
