// The loss of nn/softmax_loss.py, from the products x W^T (N, V). A block takes one row.
// If it is to `differentiate`, the row is left as the gradient of its logits.

extern "C" __global__ void softmax_loss(
    Real* products, const Real* b, const Index* targets, const Index* starts, Real* losses,
    double smoothing, Index differentiate, Index V
) {
    Real* row = products + blockIdx.x * V;
    Index low = starts[blockIdx.x], high = starts[blockIdx.x + 1];
    Real smoothed = smoothing;

    Real mean = 0;
    for (Index j = threadIdx.x; j < V; j += blockDim.x) {
        row[j] += b[j];
        mean += row[j] / V;
    }
    mean = smoothed ? over_block(mean, Sum()) : Real(0);
    Softmax softmax = softmax_of(row, V);
    for (Index k = low + threadIdx.x; k < high; k += blockDim.x) {
        Real logit = row[targets[k]];
        losses[k] = softmax.top - logit + log(softmax.sum) + (smoothed ? smoothed * (logit - mean) : Real(0));
    }
    if (!differentiate) return;

    // A logit's gradient is its word's expected count less its actual one.
    __syncthreads();
    for (Index j = threadIdx.x; j < V; j += blockDim.x)
        row[j] = (exp(row[j] - softmax.top) / softmax.sum - smoothed / V) * (high - low);
    __syncthreads();
    for (Index k = low + threadIdx.x; k < high; k += blockDim.x) atomicAdd(row + targets[k], smoothed - 1);
}
