// The lattice of crf/lattice.py, in double logarithms. A block takes one sentence, and a thread one state.
//
//     alpha_t[m, y] = ln sum_a exp(alpha_(t-1)[a, m] + edge_t[m, a, y] + scores[t, y])
//
// With max for sum it is Viterbi's. `alpha` (N + B, states) has each sentence's start, and then a row for each token.

__device__ double floored(Real score) { return score < IMPOSSIBLE ? IMPOSSIBLE : double(score); }

struct Sentence {
    Index L, M, shared_factors, factors, local_width;
    const Index* reach;
    Index first, length;
    const Real *scores, *shared, *local;
    const unsigned* picks;
    double* alpha;

    __device__ Sentence(
        const Real* scores, const Real* shared, const Real* local, const unsigned* picks, const Index* packed,
        double* alpha
    )
        : L(packed[0]), M(packed[1]), shared_factors(packed[2]), factors(packed[3]), local_width(packed[4]),
          reach(packed + 5), first(reach[factors + blockIdx.x]), length(reach[factors + blockIdx.x + 1] - first),
          scores(scores + first * L), shared(shared), local(local + first * local_width), picks(picks),
          alpha(alpha + (first + blockIdx.x) * M * L) {}

    __device__ double* before(Index t) const { return alpha + t * M * L; }

    __device__ Index column(Index f, Index m, Index a, Index y) const { return picks[((f * M + m) * L + a) * L + y]; }

    // Everything up to and including an edge at position t.
    __device__ double path(Index t, Index m, Index a, Index y) const {
        double edge = 0;
        for (Index f = 0; f < factors; f++) {
            const Real* table = f < shared_factors ? shared : local + t * local_width;
            if (reach[f] <= t) edge += floored(table[column(f, m, a, y)]);
        }
        return before(t)[a * M + m] + edge + floored(scores[t * L + y]);
    }

    __device__ void forward(bool sums) const {
        for (Index state = threadIdx.x; state < M * L; state += blockDim.x) alpha[state] = state ? IMPOSSIBLE : 0;
        __syncthreads();
        for (Index t = 0; t < length; t++) {
            for (Index state = threadIdx.x; state < M * L; state += blockDim.x) {
                Index m = state / L, y = state % L;
                double top = MINUS_INFINITY;
                for (Index a = 0; a < L; a++) top = Largest()(top, path(t, m, a, y));
                double sum = 0;
                for (Index a = 0; sums && a < L; a++) sum += exp(path(t, m, a, y) - top);
                before(t + 1)[state] = sums ? top + log(sum) : top;
            }
            __syncthreads();
        }
    }

    __device__ double best_at_end() const {
        double top = MINUS_INFINITY;
        for (Index state = threadIdx.x; state < M * L; state += blockDim.x) top = Largest()(top, before(length)[state]);
        return over_block(top, Largest());
    }
};

extern "C" __global__ void log_partition(
    const Real* scores, const Real* shared, const Real* local, const unsigned* picks, const Index* packed,
    double* alpha, double* log_z
) {
    Sentence sentence(scores, shared, local, picks, packed, alpha);
    sentence.forward(true);
    double top = sentence.best_at_end();
    double sum = 0;
    for (Index state = threadIdx.x; state < sentence.M * sentence.L; state += blockDim.x)
        sum += exp(sentence.before(sentence.length)[state] - top);
    sum = over_block(sum, Sum());
    if (threadIdx.x == 0) log_z[blockIdx.x] = top + log(sum);
}

// Each state's probability, times its sentence's weight, is shared among the edges that led to it.
// `gamma` (B, 2, states) holds those after a position, and those before it. The last two gradients are added to.
extern "C" __global__ void marginals(
    const Real* scores, const Real* shared, const Real* local, const unsigned* picks, const Index* packed,
    double* alpha, const double* log_z, const double* weights, double* gamma,
    Real* d_scores, double* d_shared, Real* d_local
) {
    Sentence sentence(scores, shared, local, picks, packed, alpha);
    Index L = sentence.L, M = sentence.M;
    double* after = gamma + blockIdx.x * 2 * M * L;
    double* before = after + M * L;
    for (Index state = threadIdx.x; state < M * L; state += blockDim.x)
        after[state] = weights[blockIdx.x] * exp(sentence.before(sentence.length)[state] - log_z[blockIdx.x]);
    __syncthreads();

    for (Index t = sentence.length - 1; t >= 0; t--) {
        Index token = sentence.first + t;
        for (Index y = threadIdx.x; y < L; y += blockDim.x) {
            double total = 0;
            for (Index m = 0; m < M; m++) total += after[m * L + y];
            d_scores[token * L + y] = total;
        }
        for (Index state = threadIdx.x; state < M * L; state += blockDim.x) {
            Index a = state / M, m = state % M;
            before[state] = 0;
            for (Index y = 0; y < L; y++) {
                double flow = after[m * L + y] * exp(sentence.path(t, m, a, y) - sentence.before(t + 1)[m * L + y]);
                before[state] += flow;
                for (Index f = 0; f < sentence.factors; f++) {
                    if (sentence.reach[f] > t) continue;
                    Index column = sentence.column(f, m, a, y);
                    if (f < sentence.shared_factors) atomicAdd(d_shared + column, flow);
                    else atomicAdd(d_local + token * sentence.local_width + column, Real(flow));
                }
            }
        }
        __syncthreads();
        double* spare = after;
        after = before;
        before = spare;
    }
}

// Among equal scores it takes the smallest last state, and then the smallest earlier labels from right to left.
extern "C" __global__ void viterbi(
    const Real* scores, const Real* shared, const Real* local, const unsigned* picks, const Index* packed,
    double* alpha, Index* labels, double* totals
) {
    Sentence sentence(scores, shared, local, picks, packed, alpha);
    Index L = sentence.L, M = sentence.M;
    sentence.forward(false);
    double best = sentence.best_at_end();
    if (threadIdx.x) return;
    totals[blockIdx.x] = best;
    Index state = 0;
    while (sentence.before(sentence.length)[state] < best) state++;
    for (Index t = sentence.length - 1; t >= 0; t--) {
        Index m = state / L, y = state % L;
        Index a = 0;
        while (a < L - 1 && sentence.path(t, m, a, y) < sentence.before(t + 1)[state]) a++;
        labels[sentence.first + t] = y;
        state = a * M + m;
    }
}

// As `collect` in crf/labelling.py. A block takes one sentence.
extern "C" __global__ void collect(
    const Real* table, const Index* starts, const Index* entries, double* totals,
    const double* weights, Real* gradient, Index differentiate
) {
    double sum = 0;
    for (Index e = starts[blockIdx.x] + threadIdx.x; e < starts[blockIdx.x + 1]; e += blockDim.x) {
        sum += table[entries[e]];
        if (differentiate) atomicAdd(gradient + entries[e], Real(weights[blockIdx.x]));
    }
    sum = over_block(sum, Sum());
    if (threadIdx.x == 0) totals[blockIdx.x] += sum;
}
