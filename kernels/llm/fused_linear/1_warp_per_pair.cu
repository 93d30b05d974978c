// A warp takes a pair of weight rows, and a few rows of x at once, so that it reads each weight once for all
// of them. Its lanes stride along K by chunks. When their sums have met, a lane for each row of x finishes
// the pair.
#include "norms.cuh"
#include "weights.cuh"

constexpr int THREADS = 128, ROWS = 4;

template <typename T> DEVICE float dot(floats<T> a, floats<T> b, float sum) {
#pragma unroll
    for (int i = 0; i < PER_CHUNK<T>; i++) sum += a.at[i] * b.at[i];
    return sum;
}

template <typename T, typename W>
DEVICE void sum_by_chunks(float2 (&sums)[ROWS], const layer<T> &l, const W *low, const W *high,
                          const T *first_x, int rows) {
    for (int k = threadIdx.x % WARP * PER_CHUNK<W>; k < l.k; k += WARP * PER_CHUNK<W>) {
        chunk of_low = load_within(low, k, l.k), of_high = load_within(high, k, l.k);
#pragma unroll
        for (int part = 0; part < X_CHUNKS<W>; part++) {
            floats<T> a = unpack<T>(widen<T, W>(of_low, part)), b = unpack<T>(widen<T, W>(of_high, part));
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                if (r >= rows) break;
                floats<T> x = unpack<T>(load_within(first_x + r * l.x_pitch, k + part * PER_CHUNK<T>, l.k));
                sums[r] = {dot(a, x, sums[r].x), dot(b, x, sums[r].y)};
            }
        }
    }
}

template <int COUNT, typename T, typename W>
DEVICE void add_elements(float2 (&sums)[ROWS], const layer<T> &l, const W *low, const W *high,
                         const T *first_x, int rows) {
    float2 weights[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) weights[i] = as_floats<T>(low[i * WARP], high[i * WARP]);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        if (r >= rows) break;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            float x = first_x[r * l.x_pitch + i * WARP];
            sums[r].x += weights[i].x * x, sums[r].y += weights[i].y * x;
        }
    }
}

// For weights whose rows start anywhere. An aligned copy of them would triple the traffic.
template <typename T, typename W>
DEVICE void sum_by_elements(float2 (&sums)[ROWS], const layer<T> &l, const W *low, const W *high,
                            const T *first_x, int rows) {
    constexpr int AT_ONCE = 16;
    int k = threadIdx.x % WARP;
#pragma unroll 1
    for (; k + (AT_ONCE - 1) * WARP < l.k; k += AT_ONCE * WARP)
        add_elements<AT_ONCE>(sums, l, low + k, high + k, first_x + k, rows);
#pragma unroll 4
    for (; k < l.k; k += WARP) add_elements<1>(sums, l, low + k, high + k, first_x + k, rows);
}

template <typename T, typename W, bool ALIGNED>
__global__ void __launch_bounds__(THREADS, 4) fused_linear_warp_per_pair(layer<T> l) {
    wait_for_earlier_kernels();
    int lane = threadIdx.x % WARP, groups = ceil_div(l.rows, ROWS);
    int64_t warp = thread_in_grid() / WARP;
    if (warp / groups >= l.pairs) return;
    int first_row = warp % groups * ROWS, rows = min(ROWS, l.rows - first_row);
    row_pair pair = rows_of_pair(l, warp / groups);
    const W *low = (const W *)(l.weight + pair.low * l.weight_pitch);
    const W *high = (const W *)(l.weight + pair.high * l.weight_pitch);

    float2 sums[ROWS] = {};
    const T *x = l.x + first_row * l.x_pitch;
    if constexpr (ALIGNED)
        sum_by_chunks(sums, l, low, high, x, rows);
    else
        sum_by_elements(sums, l, low, high, x, rows);

    float2 mine = {};
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float2 total = {warp_reduce<add>(sums[r].x), warp_reduce<add>(sums[r].y)};
        if (lane == r) mine = total;
    }
    pair_plan<T> plan = plan_pair(l, l.ends, warp / groups);
    int row = first_row + lane;
    if (lane < rows) finish_pair(l, l.ends, plan, row, load_for_row(l, l.ends, plan, row), mine);
}

template <typename T> static void run(const uw_job *job) {
    run_layer<T>(job, [&]<typename W>(layer<T> &l, W) {
        normalise_first(job, l);
        int64_t warps = l.pairs * ceil_div(l.rows, ROWS);
        bool aligned = uw_has_layout(&job->tensors[WEIGHT], UW_ROWS | UW_ALIGNED);
        launch(job,
               aligned ? fused_linear_warp_per_pair<T, W, true> : fused_linear_warp_per_pair<T, W, false>,
               {ceil_div(warps * WARP, THREADS), THREADS}, l);
    });
}

RUNG(fused_linear_warp_per_pair) = {
    .name = "warp_per_pair",
    .idea = "a warp sums two rows of weights, so that one lane can finish them together",
    .architectures = UW_ANY_GPU,
    .layouts = LINEAR_LAYOUTS(0),
    .scratch_bytes = scratch_for_norms,
    .launch = EACH_HALF(run),
};
