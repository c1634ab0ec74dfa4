// The cells of nn/cells.py, over the sequences of nn/recurrence.py. A thread takes unit j of one sequence.
//
// Sequences are ranked by length, so at time t the first `running` ranks still have a step.
// The operands of a batched product hold one direction's rows, and then the other's.

struct Layout {
    Index cell, directions, hidden, sequences, steps;
    const Index *order, *starts, *index, *h_rows;

    __device__ Layout(const Index* packed)
        : cell(packed[0]), directions(packed[1]), hidden(packed[2]), sequences(packed[3]), steps(packed[4]),
          order(packed + 5), starts(order + sequences), index(starts + sequences + 1), h_rows(index + steps) {}

    __device__ Index gates() const { return cell == LSTM ? 4 : 1; }

    // Where unit j of row r is in such an operand, among so many rows.
    __device__ Index slot(Index r, Index rows, Index j) const {
        return (r % directions * (rows / directions) + r / directions) * hidden + j;
    }
};

__device__ Real sigmoid(Real x) { return tanh(x / 2) / 2 + Real(0.5); }

// Replaces z with its activations and c with the new cell, and returns h.
__device__ Real cell_step(Index cell, Real* z, Real& c) {
    z[0] = tanh(z[0]);
    if (cell == RNN) return z[0];
    for (int gate = 1; gate < 4; gate++) z[gate] = sigmoid(z[gate]);
    c = z[0] * z[1] + z[2] * c;
    return z[3] * tanh(c);
}

// Fills dz, and turns dc into the old cell's gradient.
__device__ void cell_step_back(Index cell, const Real* gates, Real c_old, Real c, Real& dc, Real dh, Real* dz) {
    Real a = gates[0];
    if (cell == RNN) {
        dz[0] = dh * (1 - a * a);
        return;
    }
    Real i = gates[1], f = gates[2], o = gates[3];
    Real squashed = tanh(c);
    dc += dh * o * (1 - squashed * squashed);
    dz[0] = dc * i * (1 - a * a);
    dz[1] = dc * a * i * (1 - i);
    dz[2] = dc * c_old * f * (1 - f);
    dz[3] = dh * squashed * o * (1 - o);
    dc *= f;
}

extern "C" __global__ void step_rows(Real* z, const Real* c_old, Real* c, Real* h, Index cell, Index units) {
    Index n = thread_number();
    if (n >= units) return;
    c[n] = c_old[n];
    h[n] = cell_step(cell, z + (cell == LSTM ? 4 * n : n), c[n]);
}

extern "C" __global__ void begin_forward(
    const Real* c0, const Real* h0, Real* c, Real* h, Real* current, const Index* packed, Index running
) {
    Layout layout(packed);
    Index H = layout.hidden;
    Index r = thread_number() / H, j = thread_number() % H;
    if (r >= layout.sequences) return;
    Index s = layout.order[r];
    Index first = layout.starts[s] + s;
    c[first * H + j] = c0[s * H + j];
    h[layout.h_rows[first] * H + j] = h0[s * H + j];
    if (r < running) current[layout.slot(r, running, j)] = h0[s * H + j];
}

// `lateral` is W times `current`, which gets the new h of the ranks that are `continuing` at t + 1.
extern "C" __global__ void step_forward(
    const Real* lateral, const Real* inputs, const Real* b, Real* gates, Real* c, Real* h, Real* current,
    const Index* packed, Index t, Index running, Index continuing
) {
    Layout layout(packed);
    Index H = layout.hidden, G = layout.gates();
    Index r = thread_number() / H, j = thread_number() % H;
    if (r >= running) return;
    Index step = layout.starts[layout.order[r]] + t;
    Index old = step + layout.order[r];  // the row of the state before it

    Real* z = gates + (step * H + j) * G;
    const Real* from_input = inputs + (layout.index[step] * H + j) * G;
    const Real* from_state = lateral + layout.slot(r, running, j) * G;
    const Real* bias = b + (r % layout.directions * H + j) * G;
    for (Index gate = 0; gate < G; gate++) z[gate] = from_input[gate] + from_state[gate] + bias[gate];

    Real c_new = c[old * H + j];
    Real h_new = cell_step(layout.cell, z, c_new);
    c[(old + 1) * H + j] = c_new;
    h[layout.h_rows[old + 1] * H + j] = h_new;
    if (r < continuing) current[layout.slot(r, continuing, j)] = h_new;
}

// `dc` is carried back in place. `lateral` is W's transpose times the `current` dz of time t + 1.
// `dz` and `h_old` get a row for each step, after those of the `earlier` times. `d_states` has `kept` rows.
extern "C" __global__ void step_backward(
    const Real* lateral, const Real* gates, const Real* c, const Real* h, const Real* d_states, const Real* dh_last,
    Real* dc, Real* current, Real* dz, Real* h_old, Real* d_inputs,
    const Index* packed, Index kept, Index t, Index running, Index continuing, Index earlier
) {
    Layout layout(packed);
    Index H = layout.hidden, G = layout.gates();
    Index r = thread_number() / H, j = thread_number() % H;
    if (r >= running) return;
    Index s = layout.order[r];
    Index step = layout.starts[s] + t;
    Index old = step + s;

    Real dh = r < continuing ? lateral[layout.slot(r, continuing, j)] : dh_last[s * H + j];
    if (layout.h_rows[old + 1] < kept) dh += d_states[layout.h_rows[old + 1] * H + j];
    Real* own = current + layout.slot(r, running, j) * G;
    const Real* activations = gates + (step * H + j) * G;
    cell_step_back(layout.cell, activations, c[old * H + j], c[(old + 1) * H + j], dc[s * H + j], dh, own);

    Index place = layout.slot(earlier + r, layout.steps, j);
    h_old[place] = h[layout.h_rows[old] * H + j];
    for (Index gate = 0; gate < G; gate++) {
        dz[place * G + gate] = own[gate];
        atomicAdd(d_inputs + (layout.index[step] * H + j) * G + gate, own[gate]);
    }
}

extern "C" __global__ void end_backward(
    const Real* lateral, const Real* d_states, const Real* dh_last, Real* dh0,
    const Index* packed, Index kept, Index running
) {
    Layout layout(packed);
    Index H = layout.hidden;
    Index r = thread_number() / H, j = thread_number() % H;
    if (r >= layout.sequences) return;
    Index s = layout.order[r];
    Index first = layout.h_rows[layout.starts[s] + s];
    Real dh = r < running ? lateral[layout.slot(r, running, j)] : dh_last[s * H + j];
    dh0[s * H + j] = first < kept ? dh + d_states[first * H + j] : dh;
}
