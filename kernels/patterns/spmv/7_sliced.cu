// The merge reads 8 bytes for an entry, and half of them only say where it is. In a matrix from a mesh,
// neighbouring rows are about as long and have nearly the same columns, each moved along by one. So each warp
// takes a slice of rows with an ELL width of its own, and indices of 2 bytes, or of none.
#include "sliced.cuh"

constexpr int THREADS = 128;
constexpr int MOST_PREFETCHED_SLOTS = 8;

typedef uint8_t no_distance;

// A lane's part of a slice.
struct strip {
    const for_lane<float> *values;
    const int *diagonals;
    int first_row, width;
};

// All loads of a BATCH of slots are asked for before any is used.
template <typename Distance, int BATCH>
DEVICE void add_slots(float *sums, strip s, const for_lane<Distance> *distances, const float *x) {
    constexpr bool STORED = sizeof(Distance) > sizeof(no_distance);
    for (int first = 0; first < s.width; first += BATCH) {
        for_lane<float> values[BATCH] = {}, of_x[BATCH];
        for_lane<Distance> away[BATCH] = {};
        unsigned nearest[BATCH] = {};
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (first + k >= s.width) continue;
            nearest[k] = (unsigned)s.first_row + s.diagonals[first + k];
            if (STORED) away[k] = distances[(int64_t)first * WARP + k * WARP];
            values[k] = s.values[(int64_t)first * WARP + k * WARP];
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
#pragma unroll
            for (int r = 0; r < ROWS_PER_LANE; r++) {
                bool present = first + k < s.width && away[k].at[r] != (Distance)UINT32_MAX;
                of_x[k].at[r] = present ? (x + r * WARP)[(int)(nearest[k] + away[k].at[r])] : 0;
            }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
#pragma unroll
            for (int r = 0; r < ROWS_PER_LANE; r++) sums[r] += values[k].at[r] * of_x[k].at[r];
    }
}

__global__ __launch_bounds__(THREADS, blocks_that_fit(THREADS, 7)) void spmv_sliced(float *y, sliced a,
                                                                                    const float *x) {
    // Nothing writes to a prepared matrix, so it can be read while the kernel before is finishing.
    int slice = min(thread_in_grid() / WARP, (int64_t)a.slices), next = min(slice + 1, a.slices);
    int lane = threadIdx.x % WARP, start = a.starts[slice], distance_start = a.distance_starts[slice];
    int size = a.distance_starts[next] - distance_start;
    strip s = {a.values + (int64_t)start * WARP + lane, a.diagonals + start, slice * SLICE + lane,
               a.starts[next] - start};
    if (lane == 0 && s.width > 0)
        prefetch_run(s.values, min(s.width, MOST_PREFETCHED_SLOTS) * SLICE * sizeof(float));
    wait_for_earlier_kernels();

    float sums[ROWS_PER_LANE] = {};
    if (size == 0)
        add_slots<no_distance, 6>(sums, s, nullptr, x);
    else if (size == s.width)
        add_slots<uint16_t, 4>(sums, s, distances_of<uint16_t>(a, distance_start), x);
    else
        add_slots<uint32_t, 3>(sums, s, distances_of<uint32_t>(a, distance_start), x);
#pragma unroll
    for (int r = 0; r < ROWS_PER_LANE; r++)
        if (s.first_row + r * WARP < a.rows) y[s.first_row + r * WARP] = sums[r];
}

static void run(const uw_job *job) {
    sliced a = prepared_matrix<sliced>(job);
    launch(job, spmv_sliced, {ceil_div(a.slices, THREADS / WARP), THREADS}, data<float>(job, Y), a,
           data<float>(job, X));
}

RUNG(spmv_sliced) = {
    .name = "sliced",
    .idea = "an ELL for each warp, with indices of 2 bytes or none",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_to_convert,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
