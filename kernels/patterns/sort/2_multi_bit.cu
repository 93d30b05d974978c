// One bit a pass is 32 trips through memory. Eight bits make it four, but then neighbouring keys go to 256
// different places. So a block first sorts its tile by the digit in shared memory, and writes each digit's
// keys as one run. A thread holds several keys, to make those runs long.
#include "table.cuh"
#include "tile.cuh"

constexpr int THREADS = DIGITS, ITEMS = 8, TILE = THREADS * ITEMS;

template <typename K> __global__ void count_in_tiles(pass<K> p, digit_table table) {
    __shared__ unsigned counts[DIGITS];
    int64_t row = blockIdx.x / table.tiles, tile = blockIdx.x % table.tiles;
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int64_t i = tile * TILE + threadIdx.x; i < min((tile + 1) * TILE, p.length); i += THREADS)
        atomicAdd(&counts[digit_of<true>(p.order, p.from.keys[row * p.length + i], p.number)], 1);
    __syncthreads();
    line_of(table, row, threadIdx.x)[tile] = counts[threadIdx.x];
}

template <typename K>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, 2))
    move_tiles(pass<K> p, digit_table table) {
    int64_t row = blockIdx.x / table.tiles, tile = blockIdx.x % table.tiles;
    tile_memory<K> shared = memory_for_tile<K, ITEMS>();
    tile_in_registers<K, ITEMS, ANY_VALUES> mine;
    load_tile(mine, p, row, tile);
    digit_run run = count_digits<true>(shared.counters, mine.keys, p.order, p.number);
    sort_tile<true>(shared, mine, p);

    // Ahead of our keys go all that have a lower digit, and those with the same digit in earlier tiles.
    const uint64_t *line = line_of(table, row, threadIdx.x);
    shared.offsets[threadIdx.x] =
        row * p.length + block_prefix_sum(line[table.tiles]).before + line[tile] - run.start;
    store_tile<true>(shared, mine, p);
}

static size_t scratch_bytes(const uw_job *job) { return bytes_with_table(job, TILE, DIGITS); }

template <typename K> static void run(const uw_job *job) {
    digit_table table = {tables_of(job), ceil_div(length_of(job), TILE), DIGITS};
    int64_t blocks = rows_of(job) * table.tiles;
    for (size_t byte = 0; byte < sizeof(K); byte++) {
        pass<K> p = pass_of<K>(job, byte, sizeof(K));
        count_in_tiles<<<blocks, THREADS, 0, job->stream>>>(p, table);
        scan_table(job, table);
        move_tiles<<<blocks, THREADS, tile_bytes<K, ITEMS, ANY_VALUES>(THREADS), job->stream>>>(p, table);
    }
}

RUNG(sort_multi_bit) = {
    .name = "multi_bit",
    .idea = "a byte a pass, sorted in shared memory so that writes coalesce",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_KEY(run),
};
