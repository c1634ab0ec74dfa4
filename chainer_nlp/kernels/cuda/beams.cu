// One step of the search in mt/beam_search.py. Each of S sources has `width` rows, whose dead have a log_prob of -inf.
//
//     total[n, y] = log_probs[n] + ln softmax(logits[n])[y]          logits (S width, V)
//
// Ties go to the earlier row, and then to the smaller word.

// A block takes one row, and lists its `width` best words and their totals, best first.
extern "C" __global__ void top_words(
    const Real* logits, const double* log_probs, const Index* limits, Index* words, double* totals,
    Index length, Index banned, Index end, Index width, Index V
) {
    Index n = blockIdx.x;
    const Real* row = logits + n * V;
    for (Index k = threadIdx.x; k < width; k += blockDim.x) totals[n * width + k] = MINUS_INFINITY;
    if (log_probs[n] == MINUS_INFINITY) return;
    Softmax softmax = softmax_of(row, V);
    double offset = log_probs[n] - softmax.top - log(double(softmax.sum));
    bool must_end = length >= limits[n / width];

    Real last = -MINUS_INFINITY;
    Index last_word = -1;
    for (Index k = 0; k < width; k++) {
        Real best = MINUS_INFINITY;
        Index word = V;
        for (Index y = threadIdx.x; y < V; y += blockDim.x) {
            bool is_allowed = must_end ? y == end : y != banned;
            bool comes_later = row[y] < last || (row[y] == last && y > last_word);
            if (is_allowed && comes_later && row[y] > best) {
                best = row[y];
                word = y;
            }
        }
        last = over_block(best, Largest());
        last_word = over_block(best == last ? word : V, Smallest());
        if (last_word == V) return;
        if (threadIdx.x == 0) {
            words[n * width + k] = last_word;
            totals[n * width + k] = offset + last;
        }
    }
}

__device__ Index place_of_largest(const Real* row, Index count) {
    Index best = 0;
    for (Index j = 1; j < count; j++)
        if (row[j] > row[best]) best = j;
    return best;
}

// A thread takes one source, and merges its rows' lists. `step` (3, S width) gets each new row's parent, word and most
// attended position. A hypothesis that ends narrows the `room`, and gets a row of `endings`: total, length and parent.
extern "C" __global__ void advance(
    const Real* attention, const Index* words, const double* totals, double* log_probs, Index* room, Index* step,
    double* endings, Index length, Index end, Index width, Index sources, Index positions
) {
    Index s = thread_number();
    if (s >= sources) return;
    Index first = s * width, rows = sources * width;
    int taken[MAX_WIDTH] = {};
    Index live = 0;
    for (Index left = room[s]; left > 0; left--) {
        Index best = 0;
        double total = MINUS_INFINITY;
        for (Index k = 0; k < width; k++) {
            double offered = totals[(first + k) * width + taken[k]];
            if (offered > total) {
                total = offered;
                best = k;
            }
        }
        if (total == MINUS_INFINITY) break;
        Index parent = first + best;
        Index word = words[parent * width + taken[best]++];
        if (word == end) {
            double* ending = endings + 3 * (first + width - room[s]--);
            ending[0] = total;
            ending[1] = length;
            ending[2] = parent;
        } else {
            Index n = first + live++;
            log_probs[n] = total;
            step[n] = parent;
            step[rows + n] = word;
            step[2 * rows + n] = place_of_largest(attention + parent * positions, positions);
        }
    }
    if (!live) room[s] = 0;
    for (Index n = first + live; n < first + width; n++) {
        log_probs[n] = MINUS_INFINITY;
        step[n] = first;
        step[rows + n] = end;
        step[2 * rows + n] = 0;
    }
}
