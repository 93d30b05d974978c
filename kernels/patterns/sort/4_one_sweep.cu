// The radix passes read every key twice, once to count and once to move. Now one read before the first pass
// finds the digits' totals, and a tile learns how many of each digit come before it by looking back at the
// tiles ahead, as a single-pass scan does. Thread d looks back for digit d.
#include "device/ptx/ordered.cuh"
#include "histogram.cuh"
#include "tile.cuh"

// Keys alone leave room for large tiles, whose runs are longer and whose look-backs are fewer.
template <typename K> constexpr int KEYS_ALONE = sizeof(K) == 4 ? 32 : sizeof(K) == 2 ? 16 : 12;
template <typename K, int VALUES>
constexpr int ITEMS = VALUES == NO_VALUES     ? KEYS_ALONE<K>
                      : VALUES == WORD_VALUES ? 24
                      : sizeof(K) == 4        ? 12
                                              : 8;
template <int VALUES> constexpr int MOST_THREADS = VALUES == WORD_VALUES ? 384 : 512;
constexpr int BLOCKS_PER_SM = 2;

// These all start as zero.
struct sweep_tables {
    uint64_t *tickets; // [pass]
    uint64_t *totals;  // [row, pass, digit]
    uint64_t *notices; // [row, tile, digit]
    unsigned tiles;    // in a row
};

// A notice is a count under a tag, in one word, so it needs no fence. The count is first the tile's own, and
// then includes all earlier tiles. Tags grow from pass to pass, so an old notice reads as none.
constexpr int COUNT_BITS = 56;
DEVICE uint64_t own_tag(int pass) { return (uint64_t)(2 * pass + 1) << COUNT_BITS; }
DEVICE uint64_t inclusive_tag(int pass) { return (uint64_t)(2 * pass + 2) << COUNT_BITS; }

// Tiles start faster than L2 answers, so the walk is long. It reads several notices at a time, and more
// where tiles are small.
template <int AT_ONCE> DEVICE uint64_t count_in_earlier_tiles(const uint64_t *notice, int earlier, int pass) {
    uint64_t sum = 0;
    for (;; earlier -= AT_ONCE, notice -= AT_ONCE * DIGITS) {
        uint64_t seen[AT_ONCE];
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++)
            seen[n] = n < earlier ? load_relaxed(notice - (n + 1) * DIGITS) : inclusive_tag(pass);
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++) {
            while (seen[n] < own_tag(pass)) seen[n] = load_relaxed(notice - (n + 1) * DIGITS);
            sum += seen[n];
            if (seen[n] >= inclusive_tag(pass)) return sum % ((uint64_t)1 << COUNT_BITS);
        }
    }
}

// Tiles are dealt in the order that blocks start, so a block only ever waits for blocks that are running.
DEVICE unsigned take_ticket(uint64_t *counter) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) ticket = atomicAdd((unsigned *)counter, 1);
    __syncthreads();
    return ticket;
}

// A block's ticket is close to its number, so some block will soon want the tile of that number.
template <int ITEMS, int VALUES, typename K>
DEVICE void prefetch_tile(const pass<K> &p, unsigned number, unsigned tiles) {
    constexpr int PER_LINE = LINE_BYTES / sizeof(K);
    int64_t position = (int64_t)(number % tiles) * blockDim.x * ITEMS + threadIdx.x * PER_LINE;
    if (number >= gridDim.x || threadIdx.x * PER_LINE >= blockDim.x * ITEMS || position >= p.length) return;
    position += number / tiles * p.length;
    if (VALUES == WORD_VALUES && !writes_spare(p)) {
        prefetch(p.from.keys + 2 * position);
        if (position + PER_LINE / 2 < (number / tiles + 1) * p.length)
            prefetch(p.from.keys + 2 * position + PER_LINE);
        return;
    }
    prefetch(p.from.keys + position);
    if (VALUES == WORD_VALUES) prefetch((const uint32_t *)p.from.values + position);
}

template <typename K, bool FLOATS, int VALUES>
__global__ void __launch_bounds__(MOST_THREADS<VALUES>, blocks_that_fit(MOST_THREADS<VALUES>, BLOCKS_PER_SM))
    sweep(pass<K> p, sweep_tables tables) {
    constexpr int TILES_AHEAD = 64;
    if (is_called_off(p)) return wait_for_earlier_kernels(); // the flag is older than the kernel before
    prefetch_tile<ITEMS<K, VALUES>, VALUES>(p, blockIdx.x + TILES_AHEAD, tables.tiles);
    wait_for_earlier_kernels();
    unsigned ticket = take_ticket(&tables.tickets[p.number]), row = ticket / tables.tiles,
             tile = ticket % tables.tiles;
    tile_memory<K> shared = memory_for_tile<K, ITEMS<K, VALUES>>();
    tile_in_registers<K, ITEMS<K, VALUES>, VALUES> mine;
    load_tile(mine, p, row, tile);

    // The first tile of a row also counts in where the row starts, and all keys with a lower digit.
    int digit = threadIdx.x;
    if (tile == 0) {
        uint64_t total = digit < DIGITS ? tables.totals[(row * sizeof(K) + p.number) * DIGITS + digit] : 0;
        uint64_t before = row * p.length + block_prefix_sum(total).before;
        if (digit < DIGITS) shared.offsets[digit] = before;
    }
    digit_run run = count_digits<FLOATS>(shared.counters, mine.keys, p.order, p.number);
    uint64_t *notice = tables.notices + (uint64_t)ticket * DIGITS + digit;
    if (digit < DIGITS && tile > 0) store_relaxed(notice, own_tag(p.number) + run.count);
    sort_tile<FLOATS>(shared, mine, p);

    if (digit < DIGITS) {
        constexpr int AT_ONCE = VALUES == NO_VALUES ? 2 : VALUES == WORD_VALUES ? 4 : 8;
        uint64_t before =
            tile == 0 ? shared.offsets[digit] : count_in_earlier_tiles<AT_ONCE>(notice, tile, p.number);
        store_relaxed(notice, inclusive_tag(p.number) + before + run.count);
        shared.offsets[digit] = before - run.start;
    }
    store_tile<FLOATS>(shared, mine, p);
}

template <typename K, int VALUES> static int threads_of(const uw_job *job) {
    bool fits = tile_bytes<K, ITEMS<K, VALUES>, VALUES>(MOST_THREADS<VALUES>) < job->gpu.shared_bytes;
    return fits ? MOST_THREADS<VALUES> : DIGITS;
}

template <typename K, int VALUES> static int64_t tiles_in_row(const uw_job *job) {
    return ceil_div(length_of(job), threads_of<K, VALUES>(job) * ITEMS<K, VALUES>);
}

// The kind of tile for a job. Large tiles must still fill the GPU.
template <typename K> static int room_for_values(const uw_job *job) {
    auto fills_gpu = [=](int64_t tiles) { return rows_of(job) * tiles >= job->gpu.sms; };
    if (!value_bytes_of(job) && (sizeof(K) == 2 || fills_gpu(tiles_in_row<K, NO_VALUES>(job))))
        return NO_VALUES;
    bool are_words = sizeof(K) == 4 && value_bytes_of(job) == WORD_VALUES;
    return are_words && fills_gpu(tiles_in_row<K, WORD_VALUES>(job)) ? WORD_VALUES : ANY_VALUES;
}

template <typename K> static size_t table_bytes(const uw_job *job) {
    int room = room_for_values<K>(job);
    int64_t tiles = (room == NO_VALUES     ? tiles_in_row<K, NO_VALUES>
                     : room == WORD_VALUES ? tiles_in_row<K, WORD_VALUES>
                                           : tiles_in_row<K, ANY_VALUES>)(job);
    return (rows_of(job) * (sizeof(K) + tiles) * DIGITS + sizeof(K)) * sizeof(uint64_t);
}

static size_t scratch_bytes(const uw_job *job) {
    size_t size = uw_dtype_size(job->dtype);
    return spare_bytes(job) + (size == 2   ? table_bytes<uint16_t>
                               : size == 4 ? table_bytes<uint32_t>
                                           : table_bytes<uint64_t>)(job);
}

template <typename K, bool FLOATS, int VALUES>
static void run_passes(const uw_job *job, const unsigned *only_if) {
    int64_t rows = rows_of(job), tiles = tiles_in_row<K, VALUES>(job);
    unsigned threads = threads_of<K, VALUES>(job);
    uint64_t *totals = tables_of(job), *notices = totals + rows * sizeof(K) * DIGITS;
    sweep_tables tables = {notices + rows * tiles * DIGITS, totals, notices, (unsigned)tiles};
    cudaMemsetAsync(totals, 0, table_bytes<K>(job), job->stream);
    for (size_t byte = 0; byte < sizeof(K); byte++) {
        pass<K> p = pass_of<K>(job, byte, sizeof(K));
        p.only_if = only_if;
        if (byte == 0) count_totals<K, FLOATS>(job, p, totals);
        launch(job, sweep<K, FLOATS, VALUES>,
               {rows * tiles, threads, tile_bytes<K, ITEMS<K, VALUES>, VALUES>(threads)}, p, tables);
    }
}

template <typename K> static void run_sweeps(const uw_job *job, const unsigned *only_if) {
    int room = room_for_values<K>(job);
    if (room == ANY_VALUES) return run_passes<K, true, ANY_VALUES>(job, only_if);
    if constexpr (sizeof(K) == 4) { // the commonest cases get kernels of their own
        if (room == WORD_VALUES) return run_passes<K, true, WORD_VALUES>(job, only_if);
        if (job->dtype != UW_F32) return run_passes<K, false, NO_VALUES>(job, only_if);
    }
    run_passes<K, true, NO_VALUES>(job, only_if);
}

void sort_by_sweeps(const uw_job *job, const unsigned *only_if) { run_sweeps<uint32_t>(job, only_if); }

template <typename K> static void run(const uw_job *job) { run_sweeps<K>(job, nullptr); }

RUNG(sort_one_sweep) = {
    .name = "one_sweep",
    .idea = "tiles look back for their digits' places, so a pass reads each key once",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_KEY(run),
};
