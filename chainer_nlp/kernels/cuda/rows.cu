// Steps in which each number of an (N, width) array stands alone. A thread takes one.

extern "C" __global__ void add_bias(Real* y, const Real* b, Index squash, Index width, Index size) {
    Index n = thread_number();
    if (n >= size) return;
    Real z = y[n] + b[n % width];
    y[n] = squash ? tanh(z) : z;
}

extern "C" __global__ void through_tanh(const Real* dy, const Real* y, Real* dz, Index size) {
    Index n = thread_number();
    if (n < size) dz[n] = dy[n] * (1 - y[n] * y[n]);
}

// As `mixed` in nn/dropout.py.
__device__ unsigned mixed(unsigned x) {
    x = (x ^ (x >> 16)) * unsigned(FIRST);
    x = (x ^ (x >> 13)) * unsigned(SECOND);
    return x ^ (x >> 16);
}

extern "C" __global__ void drop(
    const Real* x, const Index* keys, Real* y, Index threshold, double factor, Index width, Index size
) {
    Index n = thread_number();
    if (n >= size) return;
    unsigned hash = mixed(mixed(unsigned(keys[n / width])) + unsigned(n % width) * unsigned(GOLDEN));
    y[n] = x[n] * (hash >= threshold ? Real(factor) : Real(0));
}
