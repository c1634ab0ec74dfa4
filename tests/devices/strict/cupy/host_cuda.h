// Enough of CUDA to run a kernel's own source on the host.
//
// Each of a block's threads is a fiber, which runs until it has to wait. Launches take the blocks and the threads
// forwards and backwards in turn, so a missing barrier gives wrong numbers. One that some thread never reaches is an error.

#include <setjmp.h>
#include <ucontext.h>

#define __global__ __attribute__((visibility("hidden")))  // or a namesake in the C library would be called
#define __device__
#define __forceinline__ inline
#define __shared__ static

#define OF_FLOATS(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
namespace maths { OF_FLOATS(exp) OF_FLOATS(log) OF_FLOATS(sqrt) OF_FLOATS(tanh) }
using namespace maths;

inline double __longlong_as_double(long long bits) {
    double value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T> T atomicAdd(T* place, T amount) {
    T old = *place;
    *place += amount;
    return old;
}

static struct { unsigned x; } threadIdx, blockIdx, blockDim;

namespace host {

const unsigned MOST_THREADS = 1024, LANES = 32;

struct Barrier { unsigned waiting, openings; };

static struct { jmp_buf place; bool exists, is_done; char stack[1 << 16]; } fibers[MOST_THREADS];
static Barrier of_block, of_warp[MOST_THREADS / LANES];
static jmp_buf scheduler;
static void (*body)(void*);
static void* closure;
static bool has_moved;

__attribute__((noinline)) static void yield() {
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void wait(Barrier& barrier, unsigned threads) {
    unsigned openings = barrier.openings;
    has_moved = true;
    if (++barrier.waiting == threads) barrier = {0, openings + 1};
    do yield();
    while (barrier.openings == openings);
}

static void serve() {
    for (;;) {
        body(closure);
        fibers[threadIdx.x].is_done = has_moved = true;
        yield();
    }
}

// Unlike swapcontext, the jumps make no system call.
__attribute__((noinline)) static void resume() {
    auto& fiber = fibers[threadIdx.x];
    if (_setjmp(scheduler)) return;
    if (fiber.exists) _longjmp(fiber.place, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    makecontext(&context, serve, 0);
    fiber.exists = true;
    setcontext(&context);
}

static bool run_block(bool backwards) {
    for (unsigned n = 0; n < blockDim.x; n++) fibers[n].is_done = false;
    for (unsigned left = blockDim.x; left;) {
        has_moved = false;
        for (unsigned n = 0; n < blockDim.x; n++) {
            threadIdx.x = backwards ? blockDim.x - 1 - n : n;
            if (fibers[threadIdx.x].is_done) continue;
            resume();
            left -= fibers[threadIdx.x].is_done;
        }
        if (!has_moved) return false;
    }
    return true;
}

// False if threads were left waiting.
template <class Kernel> bool launch(unsigned blocks, unsigned threads, bool backwards, Kernel kernel) {
    body = [](void* closure) { (*(Kernel*)closure)(); };
    closure = &kernel;
    blockDim.x = threads;
    for (unsigned n = 0; n < blocks; n++) {
        blockIdx.x = backwards ? blocks - 1 - n : n;
        if (!run_block(backwards)) return false;
    }
    return true;
}

}  // namespace host

inline void __syncthreads() { host::wait(host::of_block, blockDim.x); }

template <class T> T __shfl_xor_sync(unsigned mask, T value, int distance) {
    static T offered[2][host::MOST_THREADS];  // a thread may be one exchange ahead of its partner
    host::Barrier& warp = host::of_warp[threadIdx.x / host::LANES];
    T* turn = offered[warp.openings % 2];
    turn[threadIdx.x] = value;
    host::wait(warp, host::LANES);
    return turn[threadIdx.x ^ distance];
}
