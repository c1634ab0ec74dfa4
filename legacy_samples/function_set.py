"""Chainer 1.4's `FunctionSet`, over today's `Chain`."""

import chainer


class FunctionSet(chainer.Chain):
    """A model is only a named set of parameters; a separate `forward` function says how they connect."""

    def __init__(self, **links: chainer.Link) -> None:
        super().__init__()
        with self.init_scope():
            for name, link in links.items():
                setattr(self, name, link)
