// The sum need not wait for the maximum: whenever a larger value turns up, the sum so far is rescaled. That
// leaves two passes and one reduction. A short row gets only a warp, and shares its block.
#include "softmax.cuh"

constexpr int THREADS = 256, AT_ONCE = 8;

// The sum is rescaled once for all of them.
DEVICE exp_sum with_elements(exp_sum so_far, const float (&values)[AT_ONCE]) {
    float max = so_far.max;
    for (float value : values) max = fmaxf(max, value);
    float sum = so_far.sum * exp_below(so_far.max, max);
    for (float value : values) sum += exp_below(value, max);
    return {max, sum};
}

template <typename T, int GROUP> __global__ void softmax_online(softmax_rows<T> rows) {
    int64_t row = (int64_t)blockIdx.x * (THREADS / GROUP) + threadIdx.x / GROUP;
    int64_t length = row < rows.count ? rows.length : 0, me = threadIdx.x % GROUP;
    const T *x = rows.x + row * rows.x_pitch;
    T *y = rows.y + row * rows.y_pitch;
    wait_for_earlier_kernels();

    // Loads go out a few at a time, or each would wait for the arithmetic, or the store, before it.
    float values[AT_ONCE];
    auto load_from = [&](int64_t first) {
        int left = min(length - first, (int64_t)AT_ONCE * GROUP);
        for (int i = 0; i < AT_ONCE; i++) values[i] = i * GROUP < left ? x[first + i * GROUP] : T(-INFINITY);
        return left;
    };

    exp_sum mine = {LOWEST, 0};
    for (int64_t first = me; first < length; first += AT_ONCE * GROUP) {
        load_from(first);
        mine = with_elements(mine, values);
    }
    normaliser by = normaliser_of(group_reduce<merge_exp_sums>(mine, GROUP), rows.log);
    for (int64_t first = me; first < length; first += AT_ONCE * GROUP) {
        int left = load_from(first);
        for (int i = 0; i < AT_ONCE; i++)
            if (i * GROUP < left) y[first + i * GROUP] = normalise(values[i], by, rows.log);
    }
}

template <typename T> static void run(const uw_job *job) {
    softmax_rows<T> rows = rows_of<T>(job);
    if (rows.length <= 2048)
        launch(job, softmax_online<T, WARP>, {ceil_div(rows.count, THREADS / WARP), THREADS}, rows);
    else
        launch(job, softmax_online<T, THREADS>, {rows.count, THREADS}, rows);
}

RUNG(softmax_online) = {
    .name = "online",
    .idea = "maximum and sum in one pass",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS},
    .objection = takes_no_mask,
    .launch = EACH_FLOAT(run),
};
