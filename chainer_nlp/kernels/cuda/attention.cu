// The attention of nn/attention.py: queries (N, H), keys (M, H), values (M, D), weights (N, longest), out (N, H + D).

struct Spans {
    Index H, D, longest, sentences;
    const Index *query_starts, *key_starts;

    __device__ Spans(const Index* packed)
        : H(packed[0]), D(packed[1]), longest(packed[2]), sentences(packed[3]),
          query_starts(packed + 4), key_starts(query_starts + sentences + 1) {}

    __device__ Index sentence_of(const Index* starts, Index row) const {
        return first_above(starts, sentences + 1, row) - 1;
    }
};

// out[s] = scale * vector . rows[s], by a whole block. A warp takes a row, so that its reads are adjacent.
__device__ void dot_each(const Real* vector, const Real* rows, Index count, Index width, Real scale, Real* out) {
    for (Index s = threadIdx.x / WARP; s < count; s += blockDim.x / WARP) {
        Real sum = 0;
        for (Index j = threadIdx.x % WARP; j < width; j += WARP) sum += vector[j] * rows[s * width + j];
        sum = over_warp(sum, Sum());
        if (threadIdx.x % WARP == 0) out[s] = scale * sum;
    }
    __syncthreads();
}

// The sum of a[k * a_step] * b[k * b_step] over k.
__device__ Real strided_dot(const Real* a, Index a_step, const Real* b, Index b_step, Index count) {
    Real sum = 0;
    for (Index k = 0; k < count; k++) sum += a[k * a_step] * b[k * b_step];
    return sum;
}

// A block takes one query.
extern "C" __global__ void attend(
    const Real* queries, const Real* keys, const Real* values, Real* weights, Real* out, const Index* packed
) {
    Spans spans(packed);
    Index H = spans.H, D = spans.D, n = blockIdx.x;
    Index b = spans.sentence_of(spans.query_starts, n);
    Index first = spans.key_starts[b], length = spans.key_starts[b + 1] - first;
    Real* a = weights + n * spans.longest;
    Real* own = out + n * (H + D);

    dot_each(queries + n * H, keys + first * H, length, H, 1 / sqrt(Real(H)), a);
    Softmax softmax = softmax_of(a, length);
    for (Index s = threadIdx.x; s < spans.longest; s += blockDim.x)
        a[s] = s < length ? exp(a[s] - softmax.top) / softmax.sum : Real(0);
    __syncthreads();
    for (Index j = threadIdx.x; j < H; j += blockDim.x) own[j] = queries[n * H + j];
    for (Index j = threadIdx.x; j < D; j += blockDim.x) own[H + j] = strided_dot(a, 1, values + first * D + j, D, length);
}

// A block takes one query. `d_scores`, shaped like the weights, gets the gradient of each query . key.
extern "C" __global__ void into_queries(
    const Real* d_out, const Real* keys, const Real* values, const Real* weights, Real* d_scores, Real* d_queries,
    const Index* packed
) {
    Spans spans(packed);
    Index H = spans.H, D = spans.D, n = blockIdx.x;
    Index b = spans.sentence_of(spans.query_starts, n);
    Index first = spans.key_starts[b], length = spans.key_starts[b + 1] - first;
    const Real* a = weights + n * spans.longest;
    const Real* d_own = d_out + n * (H + D);
    Real* da = d_scores + n * spans.longest;

    dot_each(d_own + H, values + first * D, length, D, 1, da);
    Real mean = 0;
    for (Index s = threadIdx.x; s < length; s += blockDim.x) mean += a[s] * da[s];
    mean = over_block(mean, Sum());
    for (Index s = threadIdx.x; s < length; s += blockDim.x) da[s] = a[s] * (da[s] - mean) / sqrt(Real(H));
    __syncthreads();
    for (Index j = threadIdx.x; j < H; j += blockDim.x)
        d_queries[n * H + j] = d_own[j] + strided_dot(da, 1, keys + first * H + j, H, length);
}

// A block takes one source word, and gathers from its sentence's queries.
extern "C" __global__ void into_keys_and_values(
    const Real* d_out, const Real* queries, const Real* weights, const Real* d_scores, Real* d_keys, Real* d_values,
    const Index* packed
) {
    Spans spans(packed);
    Index H = spans.H, D = spans.D, row = blockIdx.x;
    Index b = spans.sentence_of(spans.key_starts, row);
    Index first = spans.query_starts[b], count = spans.query_starts[b + 1] - first;
    Index column = first * spans.longest + row - spans.key_starts[b];
    const Real* d_contexts = d_out + first * (H + D) + H;

    for (Index j = threadIdx.x; j < H; j += blockDim.x)
        d_keys[row * H + j] = strided_dot(d_scores + column, spans.longest, queries + first * H + j, H, count);
    for (Index j = threadIdx.x; j < D; j += blockDim.x)
        d_values[row * D + j] = strided_dot(weights + column, spans.longest, d_contexts + j, H + D, count);
}
