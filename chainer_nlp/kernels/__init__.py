"""Arrays in, arrays out: no Chainer and no files. `backend` explains the plain and tuned forms."""
