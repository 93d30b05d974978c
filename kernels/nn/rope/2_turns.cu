// The naive rung spends hundreds of double-precision instructions on each pair. Here the host works out the
// frequencies once, in fixed-point turns, and a thread uses one rotation for the same pair of a few heads. It
// takes any strides.
#include "window.cuh"

template <typename T>
__global__ void __launch_bounds__(THREADS) rope_turns(const __grid_constant__ window<T> w) {
    share mine = my_share(w);
    int64_t first = w.interleaved ? 2 * mine.column : mine.column,
            second = first + (w.interleaved ? 1 : w.half);
    const T *x = first_head_of(w.x, mine);
    T *y = first_head_of(w.y, mine), pairs[HEADS_PER_THREAD][2];
    wait_for_earlier_kernels();
    if (mine.heads == 0) return;
#pragma unroll
    for (int h = 0; h < HEADS_PER_THREAD; h++, x += w.x.strides[HEAD]) {
        if (h >= mine.heads) break;
        pairs[h][0] = x[first * w.x.strides[VALUE]];
        pairs[h][1] = x[second * w.x.strides[VALUE]];
    }
    rotation by = rotation_at<T>(position_of(w, mine), w.turns[mine.column]);
#pragma unroll
    for (int h = 0; h < HEADS_PER_THREAD; h++, y += w.y.strides[HEAD]) {
        if (h >= mine.heads) break;
        float a = pairs[h][0], b = pairs[h][1];
        rotate(a, b, by);
        y[first * w.y.strides[VALUE]] = a;
        y[second * w.y.strides[VALUE]] = b;
    }
}

template <typename T> static void run(const uw_job *job) { launch_windows(job, rope_turns<T>, 1); }

RUNG(rope_turns) = {
    .name = "turns",
    .idea = "angles in fixed point, shared by several heads",
    .architectures = UW_ANY_GPU,
    .launch = EACH_FLOAT(run),
};
