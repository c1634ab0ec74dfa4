// The steps of optim/updates.py, for all of a model's parameters in one launch. Each gets `blocks_each` blocks.
// A table has a row for each parameter, with its arrays' addresses. `like` serves only to choose the type.

struct Gradient {
    const Real* values;
    Index size;
};

// `sums` gets each block's share.
extern "C" __global__ void sum_squares(const Real* like, const Index* table, double* sums, Index blocks_each) {
    Gradient gradient = ((const Gradient*)table)[blockIdx.x / blocks_each];
    Index threads = blocks_each * blockDim.x;
    double sum = 0;
    for (Index n = thread_number() % threads; n < gradient.size; n += threads)
        sum += double(gradient.values[n]) * gradient.values[n];
    sum = over_block(sum, Sum());
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// The gradient has `touched` rows. Unless that is all of them, they are listed from `table[listed_at]` on.
struct Parameter {
    Real *weights, *state;
    const Real* gradient;
    Index height, width, touched, listed_at;
};

extern "C" __global__ void update(
    const Real* like, const Index* table, Index blocks_each, Index moves_all, Index rule,
    double rate, double scale, double keep
) {
    Parameter p = ((const Parameter*)table)[blockIdx.x / blocks_each];
    const Index* rows = table + p.listed_at;
    Index threads = blocks_each * blockDim.x;
    Index count = (moves_all ? p.height : p.touched) * p.width;
    for (Index n = thread_number() % threads; n < count; n += threads) {
        Index weight = n;
        Real g;
        if (p.touched == p.height) {
            g = p.gradient[n];
        } else if (moves_all) {
            Index r = first_above(rows, p.touched, n / p.width) - 1;
            g = r >= 0 && rows[r] == n / p.width ? p.gradient[r * p.width + n % p.width] : Real(0);
        } else {
            weight = rows[n / p.width] * p.width + n % p.width;
            g = p.gradient[n];
        }
        g *= Real(scale);
        if (rule != SGD) {
            Real& v = p.state[weight];
            if (rule == ADAGRAD) {
                v += g * g;
            } else {
                Real& m = p.state[p.height * p.width + weight];
                v += Real(1 - BETA2) * (g * g - v);
                m += Real(1 - BETA1) * (g - m);
                g = m;
            }
            g /= sqrt(v) + Real(EPSILON);
        }
        p.weights[weight] = Real(keep) * p.weights[weight] - Real(rate) * g;
    }
}
