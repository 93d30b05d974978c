// A matrix of up to N rows in the registers of N / 2 lanes, two rows each. A pivot row reaches the other
// lanes by shuffles, and each shuffle serves two rows.
//
// Registers cannot be indexed by the step. So every step moves the columns one place to the left, which is
// free, as a multiply-add may write to any register. The pivot's column is then always the first.
#pragma once

#include "device/prefetch.cuh"
#include "device/rows/off_boundary.cuh"
#include "pivots.cuh"

constexpr int WARPS = 2, ROWS_PER_WARP = 2 * WARP, LARGEST_ORDER = 64;

// A warp's matrices pass through shared memory, so that global memory is touched in order. Their rows lie an
// odd pitch apart there, in different banks.
struct staging {
    int pitch;
    unsigned gaps_per_element; // in fixed point, as a GPU has no integer divider
};

constexpr int GAP_BITS = 20;

static __host__ __device__ constexpr staging staging_for(int n) {
    return {n | 1, n % 2 || n == 0 ? 0 : (unsigned)ceil_div(1 << GAP_BITS, n)};
}

DEVICE unsigned staged_place(staging layout, unsigned element) {
    return element + (element * layout.gaps_per_element >> GAP_BITS);
}

// One lane's view of its matrix.
template <int N> struct lane_share {
    float rows[2][N], pivots[2];
    unsigned tags[2];
    int me, info;
    float *staged;
    uint8_t *pivot_rows; // in shared memory, for each step
};

template <int N> DEVICE float from_row(float of_first, float of_second, int row) {
    return __shfl_sync(ALL_LANES, row < N / 2 ? of_first : of_second, row, N / 2);
}

// To invert, a step clears its column in all other rows, and the place that falls free takes a column of the
// inverse. To solve, it clears only the unused rows, and leaves the multipliers of all in shared memory.
template <task WHAT, int UNROLLED, int N> DEVICE void eliminate(lane_share<N> &mine, int n, int pitch) {
    auto &a = mine.rows;
#pragma unroll UNROLLED
    for (int step = 0; step < n; step++) {
        int chosen = row_of_bid(
            warp_reduce<higher>(max(bid(a[0][0], mine.tags[0]), bid(a[1][0], mine.tags[1])), N / 2));
        float pivot = from_row<N>(a[0][0], a[1][0], chosen), multipliers[2], freed[2];
        if (pivot == 0 && !mine.info) mine.info = step + 1;
        if (mine.me == 0) mine.pivot_rows[step] = chosen;
#pragma unroll
        for (int r = 0; r < 2; r++) {
            int row = mine.me + r * N / 2;
            if (row == chosen) mine.tags[r] = step, mine.pivots[r] = pivot;
            float multiplier = quotient(row == chosen ? 0 : a[r][0], pivot);
            if (WHAT == SOLVE && row < n) mine.staged[row * pitch + step] = multiplier;
            multipliers[r] = WHAT == INVERT || mine.tags[r] & UNUSED ? multiplier : 0;
            freed[r] = row == chosen ? 1 : -multiplier;
        }
#pragma unroll
        for (int j = 1; j < N; j++) {
            float of_pivot_row = from_row<N>(a[0][j], a[1][j], chosen);
            for (int r = 0; r < 2; r++) a[r][j - 1] = fmaf(-multipliers[r], of_pivot_row, a[r][j]);
        }
        for (int r = 0; r < 2; r++) a[r][N - 1] = WHAT == INVERT ? freed[r] : 0;
    }
    __syncwarp();
}

// Undoes both permutations, and divides each row by its pivot.
template <int N> DEVICE void stage_inverse(const lane_share<N> &mine, int n, int pitch) {
#pragma unroll
    for (int r = 0; r < 2; r++) {
        if (mine.me + r * N / 2 >= n) break;
        float scale = mine.info ? NAN : 1 / mine.pivots[r], *row = mine.staged + mine.tags[r] * pitch;
#pragma unroll
        for (int j = 0; j < N; j++)
            if (j >= N - n) row[mine.pivot_rows[j - (N - n)]] = mine.rows[r][j] * scale;
    }
    __syncwarp();
}

// Repeats the steps on one right-hand side: forwards on the later rows, and then backwards on the earlier.
template <int N> DEVICE void substitute(const lane_share<N> &mine, int n, int pitch, float (&b)[2]) {
    for (int turn = 0; turn < 2 * n; turn++) {
        unsigned step = turn < n ? turn : 2 * n - 1 - turn;
        float of_pivot_row = from_row<N>(b[0], b[1], mine.pivot_rows[step]);
#pragma unroll
        for (int r = 0; r < 2; r++) {
            int row = mine.me + r * N / 2;
            if (row < n && (turn < n ? mine.tags[r] > step : mine.tags[r] < step))
                b[r] = fmaf(-mine.staged[row * pitch + step], of_pivot_row, b[r]);
        }
    }
    __syncwarp();
}

template <int N>
DEVICE void solve_each_column(const lane_share<N> &mine, const systems &s, int64_t matrix, int pitch,
                              int share, int shares) {
    int rows = matrix < s.count ? s.n : 0;
    for (int64_t column = share; column < s.k; column += shares) {
        auto place = [&](int row) { return (matrix * s.n + row) * s.k + column; };
        float b[2];
        for (int r = 0; r < 2; r++) b[r] = mine.me + r * N / 2 < rows ? s.b[place(mine.me + r * N / 2)] : 0;
        substitute(mine, s.n, pitch, b);
        for (int r = 0; r < 2; r++)
            if (mine.me + r * N / 2 < rows)
                s.x[place(mine.tags[r])] = mine.info ? NAN : b[r] / mine.pivots[r];
    }
}

// As many as leave a thread the registers that it needs.
static constexpr int resident_blocks(int n, bool fills) { return n <= 8 ? 16 : n > 32 ? 4 : fills ? 10 : 8; }

// Where a matrix FILLS its N rows exactly, the compiler works out most bounds and addresses. If few matrices
// have many right-hand sides, several blocks eliminate the same ones, and take `shares` of the columns.
template <task WHAT, int N, bool FILLS>
__global__ void __launch_bounds__(WARPS *WARP, blocks_that_fit(WARPS *WARP, resident_blocks(N, FILLS)))
    eliminate_in_registers(systems s, staging layout, unsigned shares) {
    constexpr int MATRICES = ROWS_PER_WARP / N;
    constexpr bool TINY = FILLS && N <= 8; // a row is within a sector, so it needs no staging on the way in
    __shared__ float staged[WARPS][ROWS_PER_WARP * (N + 1)];
    __shared__ uint8_t pivot_rows[WARPS][MATRICES][N];
    int warp = uniform_warp_number(), lane = threadIdx.x % WARP, group = lane / (N / 2), n = FILLS ? N : s.n;
    if (FILLS) layout = staging_for(N);
    if (WHAT == INVERT) shares = 1;
    unsigned share = blockIdx.x % shares;
    int64_t first = ((int64_t)(blockIdx.x / shares) * WARPS + warp) * MATRICES, matrix = first + group;
    if (first >= s.count) return;
    int elements = min(s.count - first, (int64_t)MATRICES) * n * n;
    const float *from = s.a + first * n * n;
    if (lane == 0) prefetch_elements(from, elements);
    wait_for_earlier_kernels();

    constexpr int AT_ONCE = N < 16 ? 2 * N : 32;
#pragma unroll 1
    for (int e = lane; !TINY && e < MATRICES * n * n; e += AT_ONCE * WARP) {
        float passing[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) passing[i] = e + i * WARP < elements ? from[e + i * WARP] : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (FILLS || e + i * WARP < MATRICES * n * n)
                staged[warp][staged_place(layout, e + i * WARP)] = passing[i];
    }
    __syncwarp();

    lane_share<N> mine = {.me = lane % (N / 2),
                          .staged = staged[warp] + group * n * layout.pitch,
                          .pivot_rows = pivot_rows[warp][group]};
#pragma unroll
    for (int r = 0; r < 2; r++) {
        int row = mine.me + r * N / 2, length = row < n ? n : 0;
        mine.tags[r] = row < n ? first_tag(row) : 0;
        if constexpr (TINY) {
            chunk whole[N / PER_CHUNK<float>];
            const float *own = s.a + ((matrix < s.count ? matrix : first) * N + row) * N;
            for (int c = 0; c < N / PER_CHUNK<float>; c++)
                whole[c] = load_anywhere(own + c * PER_CHUNK<float>);
            memcpy(mine.rows[r], whole, sizeof whole);
        } else {
#pragma unroll
            for (int j = 0; j < N; j++)
                mine.rows[r][j] = j < length ? mine.staged[row * layout.pitch + j] : 0;
        }
    }
    eliminate<WHAT, TINY ? N : 1>(mine, n, layout.pitch);
    if (s.info && share == 0 && mine.me == 0 && matrix < s.count) s.info[matrix] = mine.info;

    if constexpr (WHAT == SOLVE) {
        solve_each_column(mine, s, matrix, layout.pitch, share, shares);
    } else {
        stage_inverse(mine, n, layout.pitch);
        float *to = s.x + first * n * n;
#pragma unroll 1
        for (int e = lane; e < elements; e += AT_ONCE * WARP)
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                if (e + i * WARP < elements)
                    to[e + i * WARP] = staged[warp][staged_place(layout, e + i * WARP)];
    }
}

template <task WHAT, int N = 4> static void run_in_registers(const uw_job *job) {
    systems s = systems_of(job, WHAT);
    if constexpr (N < LARGEST_ORDER)
        if (s.n > N) return run_in_registers<WHAT, 2 * N>(job);
    auto kernel =
        s.n == N ? eliminate_in_registers<WHAT, N, WHAT == INVERT> : eliminate_in_registers<WHAT, N, false>;
    int64_t blocks = ceil_div(s.count, WARPS * ROWS_PER_WARP / N),
            room = job->gpu.sms * resident_blocks(N, false);
    int64_t shares = WHAT == SOLVE && blocks ? max(min(s.k, room / blocks), (int64_t)1) : 1;
    launch(job, kernel, {blocks * shares, WARPS * WARP}, s, staging_for(s.n), shares);
}

static inline const char *unless_small(const uw_job *job) {
    return job->tensors[A].shape[1] > LARGEST_ORDER ? "a matrix does not fit in a warp's registers" : nullptr;
}
