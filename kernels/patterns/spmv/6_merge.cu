// While a thread owns a row, everyone waits for the longest. Merrill and Garland see the product as a merge
// of two sorted lists: the rows' ends, and the numbers of the entries. Taking an entry adds it to a sum, and
// taking an end stores the sum. Every block and every thread gets the same count of these steps, however they
// fall into rows. It needs no format, so this is the rung of unprepared calls.
#include "csr.cuh"
#include "device/reduce.cuh"
#include "device/scan.cuh"

constexpr int THREADS = 256, STEPS = 7, TILE = THREADS * STEPS; // an odd count spreads threads over the banks

// How many of the first `steps` steps end a row. The rest take entries.
DEVICE int rows_ended(int steps, int rows, int entries, const int *ends) {
    int low = max(steps - entries, 0), high = min(steps, rows);
    while (low < high) {
        int middle = (low + high) / 2;
        if (ends[middle] < steps - middle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// In the scratch memory: the row that each tile starts in, and its sum for the row that it leaves unfinished.
struct tiling {
    int64_t *first_rows;
    float *unfinished;
    int64_t tiles;
};

// The same search in global memory, where each probe is a long wait. So several lanes probe at once, and cut
// the range into more parts than two.
__global__ void find_first_rows(tiling t, csr a, int lanes) {
    wait_for_earlier_kernels();
    int64_t tile = thread_in_grid() / lanes, steps = min(tile * TILE, a.rows + a.entries);
    int me = threadIdx.x % lanes;
    int64_t low = max(steps - a.entries, (int64_t)0), high = min(steps, a.rows);
    while (__any_sync(ALL_LANES, low < high)) {
        int64_t part = (high - low) / (lanes + 1) + 1, row = low + (me + 1) * part - 1;
        bool ended = row < high && index_at(a.offsets, row + 1) < steps - row;
        low += warp_reduce<plus<int>>((int)ended, lanes) * part;
        high = min(high, low + part - 1);
    }
    if (me == 0 && tile <= t.tiles) t.first_rows[tile] = low;
}

struct tile_of_matrix {
    int64_t first_row, first_entry;
    int rows, entries;
};

// Searches in bad offsets can give any rows, so the tile is cut to what exists.
DEVICE tile_of_matrix my_tile(const tiling &t, const csr &a, unsigned *bad_data) {
    int64_t first_step = (int64_t)blockIdx.x * TILE,
            steps = min(a.rows + a.entries - first_step, (int64_t)TILE);
    int64_t first_row = t.tiles > 1 ? t.first_rows[blockIdx.x] : 0;
    int64_t rows = t.tiles > 1 ? t.first_rows[blockIdx.x + 1] - first_row : a.rows;
    if (rows >= 0 && rows <= steps)
        return {first_row, first_step - first_row, (int)rows, (int)(steps - rows)};
    report_bad_data(bad_data, UW_BAD_OFFSETS);
    return {};
}

// Each kind of load is asked for STEPS times before the first answer is needed.
template <typename Column>
DEVICE void load_products(float *products, tile_of_matrix tile, const csr &a, int64_t value_stride,
                          const float *x, unsigned *bad_data) {
    const Column *my_columns = (const Column *)a.columns.data + tile.first_entry + threadIdx.x;
    const float *my_values = a.values + (tile.first_entry + threadIdx.x) * value_stride;
    int mine = tile.entries - (int)threadIdx.x;
    Column columns[STEPS];
    float values[STEPS], of_x[STEPS];
    bool stray = false;
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
        columns[k] = k * THREADS < mine ? __ldcs(my_columns + k * THREADS) : -1;
        values[k] = k * THREADS < mine ? __ldcs(my_values + k * THREADS * value_stride) : 0;
    }
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
        of_x[k] = has_column(a, columns[k]) ? x[columns[k]] : 0;
        stray |= k * THREADS < mine && !has_column(a, columns[k]);
    }
#pragma unroll
    for (int k = 0; k < STEPS; k++) products[k * THREADS + threadIdx.x] = values[k] * of_x[k];
    if (stray) report_bad_data(bad_data, UW_BAD_INDEX);
}

// True if the offsets of this thread's rows are sound.
DEVICE bool load_ends(int *ends, tile_of_matrix tile, const csr &a) {
    bool sound = true;
    for (int row = threadIdx.x; row < tile.rows; row += THREADS) {
        span s = span_of(a, tile.first_row + row);
        sound &= is_sound(a, tile.first_row + row, s);
        ends[row] = min(max(s.end, tile.first_entry) - tile.first_entry, (int64_t)tile.entries);
    }
    return sound;
}

// A sum, and above it a flag that a row ended just before its first term. Sums stop at flags.
typedef unsigned long long open_sum;

DEVICE open_sum open_sum_of(float sum, bool restarts) {
    return (open_sum)restarts << 32 | __float_as_uint(sum);
}
DEVICE float sum_in(open_sum s) { return __uint_as_float((unsigned)s); }
DEVICE open_sum continued(open_sum a, open_sum b) {
    return b >> 32 ? b : open_sum_of(sum_in(a) + sum_in(b), a >> 32);
}

__global__ __launch_bounds__(THREADS, blocks_that_fit(THREADS, 6)) void spmv_merge(float *y, csr a,
                                                                                   int64_t value_stride,
                                                                                   const float *x, tiling t,
                                                                                   unsigned *bad_data) {
    __shared__ float products[TILE], sums[TILE];
    __shared__ int ends[TILE];
    wait_for_earlier_kernels();
    tile_of_matrix tile = my_tile(t, a, bad_data);
    bool sound = load_ends(ends, tile, a);
    if (a.columns.wide)
        load_products<int64_t>(products, tile, a, value_stride, x, bad_data);
    else
        load_products<int>(products, tile, a, value_stride, x, bad_data);
    if (__syncthreads_or(!sound)) {
        report_bad_data(bad_data, UW_BAD_OFFSETS);
        tile = {};
    }

    int steps = tile.rows + tile.entries, first_step = min((int)threadIdx.x * STEPS, steps);
    int first_row = rows_ended(first_step, tile.rows, tile.entries, ends);
    int row = first_row, entry = first_step - first_row;
    float sum = 0;
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
        if (entry < (row < tile.rows ? ends[row] : tile.entries)) {
            sum += products[entry++];
        } else if (row < tile.rows) {
            sums[row++] = sum;
            sum = 0;
        }
    }

    // The first row that a thread ended may have begun in the threads before.
    prefix<open_sum> open = block_prefix<continued>(open_sum_of(sum, row > first_row), open_sum(0));
    if (row > first_row) sums[first_row] += sum_in(open.before);
    if (threadIdx.x == 0 && t.tiles > 1) t.unfinished[blockIdx.x] = sum_in(open.total);
    __syncthreads();
    for (int i = threadIdx.x; i < tile.rows; i += THREADS) y[tile.first_row + i] = sums[i];
}

// Of the tiles that leave one row unfinished, the first has a warp add all their sums, in a fixed order.
__global__ void finish_rows(float *y, tiling t, int64_t rows) {
    wait_for_earlier_kernels();
    int64_t first = thread_in_grid() / WARP;
    if (first >= t.tiles) return;
    int64_t row = t.first_rows[first + 1];
    if (row == rows || (first > 0 && t.first_rows[first] == row)) return;
    float sum = 0;
    for (int64_t tile = first + threadIdx.x % WARP; tile < t.tiles && t.first_rows[tile + 1] == row;
         tile += WARP)
        sum += t.unfinished[tile];
    sum = warp_reduce<plus<float>>(sum);
    if (threadIdx.x % WARP == 0) y[row] += sum;
}

static int64_t tiles_of(const csr &a) { return ceil_div(a.rows + a.entries, TILE); }

static size_t scratch_bytes(const uw_job *job) {
    int64_t tiles = tiles_of(csr_of(job));
    return tiles > 1 ? (tiles + 1) * sizeof(int64_t) + tiles * sizeof(float) : 0;
}

static void run(const uw_job *job) {
    csr a = csr_of(job);
    float *y = data<float>(job, Y);
    tiling t = {(int64_t *)job->scratch, nullptr, tiles_of(a)};
    if (t.tiles > 1) {
        t.unfinished = (float *)(t.first_rows + t.tiles + 1);
        int lanes = power_of_two_for(job->gpu.sms * THREADS / t.tiles, WARP);
        launch(job, find_first_rows, {ceil_div((t.tiles + 1) * lanes, THREADS), THREADS}, t, a, lanes);
    }
    launch(job, spmv_merge, {t.tiles, THREADS}, y, a, job->tensors[VALUES].strides[0], data<float>(job, X), t,
           job->bad_data);
    if (t.tiles > 1) launch(job, finish_rows, {ceil_div(t.tiles * WARP, THREADS), THREADS}, y, t, a.rows);
}

RUNG(spmv_merge) = {
    .name = "merge",
    .idea = "equal shares of rows plus entries, by a merge",
    .architectures = UW_ANY_GPU,
    // With a stride of 0, the values of an unweighted graph take no memory.
    .layouts = {UW_DENSE, UW_STRIDED, UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = ONLY_F32(run),
};
