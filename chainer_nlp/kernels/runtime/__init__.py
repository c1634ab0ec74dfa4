"""How kernels run: dispatch by device, compiling, threads, buffers, views and vectors."""
