"""Arrays in, arrays out, with no Chainer. `runtime.dispatch` explains a kernel's plain form and its overrides."""
