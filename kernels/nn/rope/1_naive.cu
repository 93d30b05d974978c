// One thread turns one pair, and works out its angle from scratch. That has to be done in double: an f32
// angle is visibly wrong after a few thousand positions.
#include "rope.cuh"

constexpr int THREADS = 256;

template <typename T>
__global__ void rope_naive(T *y, const T *x, index_array positions, uw_rope_options rope, double direction,
                           int64_t tokens, int64_t heads, int64_t head_dim, int64_t rows) {
    int64_t pairs = rope.rotary_dim / 2, pair = thread_in_grid() % pairs, row = thread_in_grid() / pairs;
    if (row >= rows) return;
    int64_t position = positions.data ? index_at(positions, row / heads) : row / heads % tokens;
    double sine, cosine;
    sincospi(direction * position * rope_frequency(rope, pair, pairs) / M_PI, &sine, &cosine);

    bool halves = rope.pairing == UW_ROPE_HALVES;
    int64_t first = row * head_dim + (halves ? pair : 2 * pair), second = first + (halves ? pairs : 1);
    float a = x[first], b = x[second];
    rotate(a, b, {(float)cosine, (float)sine});
    y[first] = a;
    y[second] = b;
}

template <typename T> static void run(const uw_job *job) {
    const int64_t *shape = job->tensors[X].shape;
    int64_t rows = shape[BATCH] * shape[TOKEN] * shape[HEAD];
    rope_naive<<<ceil_div(rows * pairs_of(job), THREADS), THREADS, 0, job->stream>>>(
        data<T>(job, Y), data<T>(job, X), index_array_of(&job->tensors[POSITIONS]), options_of(job),
        job->options[DIRECTION], shape[TOKEN], shape[HEAD], shape[VALUE], rows);
    copy_what_does_not_turn(job);
}

RUNG(rope_naive) = {
    .name = "naive",
    .idea = "one thread per pair, with its angle in double",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .launch = EACH_FLOAT(run),
};
