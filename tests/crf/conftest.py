import functools

import pytest

from chainer_nlp.cli.crf import crf_learn, crf_test


@pytest.fixture
def learn(cli):
    return functools.partial(cli, program=crf_learn)


@pytest.fixture
def tag(cli):
    return functools.partial(cli, program=crf_test)
