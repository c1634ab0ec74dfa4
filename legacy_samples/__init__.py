"""The programs of Oda's 2015 article, word by word, to be read with the article open."""

import chainer_nlp  # noqa: F401  (puts the bundled Chainer ahead of any other)
