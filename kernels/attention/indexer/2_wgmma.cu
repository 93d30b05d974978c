// Nearly all of the work is the dot products, and those are a matrix product: keys times the heads of a few
// queries. A block keeps up to 8 queries in shared memory, and a producer warp streams keys past them, a page
// to a box. Each consumer warpgroup has one or two pairs of queries, and sums over one pair's heads while the
// tensor cores work on the next. With few queries, both warpgroups take them all, and share out the keys.
#include "device/gemm/ring.cuh"
#include "device/ptx/ring_copies.cuh"
#include "heads.cuh"

constexpr int BOXES = 2, TILE = BOXES * PAGE, STAGES = 8, MOST_QUERIES = 8, THREADS = 3 * WARPGROUP;
static_assert(PAGE == BOX && HEADS == BOX);
typedef ring<2 * BOX, TILE - 2 * BOX, STAGES> key_ring; // as for two warpgroups of a GEMM, with TILE rows

struct shared_memory {
    char queries[MOST_QUERIES * BOX_BYTES], keys[key_ring::BYTES];
    float scales[STAGES][TILE];
    uint64_t barriers[2 * STAGES], queries_landed;
};
constexpr size_t SHARED_BYTES = sizeof(shared_memory) + BOX_ALIGNMENT;

struct division {
    int queries, parts; // for each block, and blocks for each such group of queries
};

// A block scores the keys from `first` to `end` for the rows from `row` to `end_row`.
struct share {
    int row, end_row, first, end;
    int part, hidden; // no row sees the keys from `hidden` on, and the parts share those too
};

// The last queries see the most, so they go first.
DEVICE share share_of_block(const batch &b, division d) {
    int groups = ceil_div(b.queries, d.queries), number = gridDim.x - 1 - blockIdx.x;
    int group = number / d.parts, part = number % d.parts, sequence_row = group / groups * b.queries;
    int row = sequence_row + group % groups * d.queries;
    int end_row = min(row + d.queries, sequence_row + b.queries);
    int seen = keys_seen(b, end_row - 1), tiles = needs_scores(b, seen) ? ceil_div(seen, TILE) : 0;
    int each = (tiles + d.parts - 1) / d.parts;
    return {row, end_row, part * each * TILE, min((part + 1) * each * TILE, seen), part, tiles * TILE};
}

DEVICE void produce(shared_memory &memory, key_ring stages, const operand_maps &maps, const batch &b,
                    share s) {
    int lane = threadIdx.x % WARP, sequence = sequence_of(b, s.row);
    if (lane == 0 && s.first < s.end) {
        uint32_t landed = shared_address(&memory.queries_landed);
        mbarrier_arrive_expecting(landed, (s.end_row - s.row) * BOX_BYTES);
        for (int i = 0; i < s.end_row - s.row; i++)
            tma_load(shared_address(memory.queries + i * BOX_BYTES), &maps.b, 0, 0,
                     first_token(b) + s.row + i, landed);
    }
    for (int first = s.first; first < s.end; first += TILE, advance(stages)) {
        int slots[BOXES];
#pragma unroll
        for (int box = 0; box < BOXES; box++) // a page past the end may not exist
            slots[box] = slot_of(b, sequence, min(first + box * PAGE, (s.end - 1) & -PAGE));
        wait_until_empty(stages);
#pragma unroll
        for (int key = 0; key < TILE; key += WARP)
            copy_word_async(shared_address(&memory.scales[stages.stage][key + lane]),
                            b.key_scales + min(slots[key / PAGE] + key % PAGE + lane, b.stored_keys - 1));
        copies_arrive_at(full(stages));
        __syncwarp();
        if (lane != 0) continue;
        mbarrier_arrive_expecting(full(stages), BOXES * BOX_BYTES);
#pragma unroll
        for (int box = 0; box < BOXES; box++)
            tma_load(memory_of(stages) + box * BOX_BYTES, &maps.a, 0, slots[box], full(stages));
    }
}

// Where a thread's scores for one query go.
struct destination {
    float *scores;
    int seen, columns;
};

DEVICE void store_score(destination to, int position, float score) {
    if (position < to.columns) to.scores[position] = position < to.seen ? score : -INFINITY;
}

template <int PAIRS, bool SHARES_KEYS>
DEVICE void consume(shared_memory &memory, key_ring stages, const batch &b, share s, int warp) {
    constexpr int STEPS = SHARES_KEYS ? PAIRS : BOXES * PAIRS; // each is a box times a pair
    int query = SHARES_KEYS ? 0 : warp / 4 * 2 * PAIRS, box = SHARES_KEYS ? warp / 4 : 0;
    int key = box * PAGE + warp % 4 * 16 + my_key();
    pair_weights weights[PAIRS];
    pair_products products[PAIRS] = {};
    destination to[PAIRS];
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
        load_weights(weights[pair], b, s.row + query + 2 * pair, s.end_row);
        int row = s.row + query + 2 * pair + my_query();
        to[pair] = row < s.end_row ? destination{b.scores + row * b.pitch, keys_seen(b, row), b.columns}
                                   : destination{};
    }
    uint64_t queries = wgmma_descriptor(shared_address(memory.queries) + query * BOX_BYTES, BOX_BYTES);
    mbarrier_wait(shared_address(&memory.queries_landed), 0);
#pragma unroll 1
    for (int first = s.first; first < s.end; first += TILE, advance(stages)) {
        mbarrier_wait(full(stages), stages.lap);
        uint64_t keys = wgmma_descriptor(memory_of(stages) + box * BOX_BYTES, BOX_BYTES);
        auto start = [&](int step) { // a descriptor counts in 16 bytes
            start_products(products[step % PAIRS], keys + step / PAIRS * (BOX_BYTES / 16),
                           queries + step % PAIRS * (2 * BOX_BYTES / 16));
        };
        start(0);
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            int pair = step % PAIRS, in_tile = key + step / PAIRS * PAGE;
            if (step + 1 < STEPS) start(step + 1);
            step + 1 < STEPS ? wgmma_wait<1>() : wgmma_wait<0>();
            float score =
                memory.scales[stages.stage][in_tile] * sum_over_heads(products[pair], weights[pair]);
            store_score(to[pair], first + in_tile, score);
        }
        mbarrier_arrive(empty(stages));
    }
}

// Hidden tiles cost no products. The producer's three idle warps fill them in.
DEVICE void fill_hidden(const batch &b, division d, share s) {
    constexpr int FILLERS = WARPGROUP - WARP;
    for (int row = s.row; row < s.end_row; row++)
        for (int key = s.hidden + s.part * FILLERS + threadIdx.x - WARP; key < b.columns;
             key += d.parts * FILLERS)
            b.scores[row * b.pitch + key] = -INFINITY;
}

template <int PAIRS, bool SHARES_KEYS>
__global__ void __launch_bounds__(THREADS, 1)
    indexer_wgmma(const __grid_constant__ operand_maps maps, const __grid_constant__ batch b, division d) {
    extern __shared__ char unaligned[];
    shared_memory &memory =
        *(shared_memory *)(unaligned + (-shared_address(unaligned) & (BOX_ALIGNMENT - 1)));
    key_ring stages = {shared_address(memory.keys), shared_address(memory.barriers)};
    if (threadIdx.x == 0) mbarrier_init(shared_address(&memory.queries_landed), 1);
    open_ring(stages, WARP, WARP); // every lane reads or copies scales, so every lane arrives
    wait_for_earlier_kernels();
    share s = share_of_block(b, d);
    int warp = uniform_warp_number();
    if (warp < 4) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        if (warp == 0)
            produce(memory, stages, maps, b, s);
        else if (b.keeps_scores)
            fill_hidden(b, d, s);
    } else {
        grow_registers_to<CONSUMER_REGISTERS>();
        if (s.first < s.end) consume<PAIRS, SHARES_KEYS>(memory, stages, b, s, warp - 4);
    }
}

// More parts fill the last wave better, but each pays to start. Sequences differ in length, so none may be
// long.
static int parts_for(const uw_job *job, int64_t groups, int columns) {
    constexpr int TILES_TO_START = 3, MOST_TILES = 128;
    int64_t tiles = ceil_div(columns, TILE), fewest = ceil_div(tiles, MOST_TILES), best = fewest;
    auto time = [&](int64_t parts) {
        return ceil_div(groups * parts, job->gpu.sms) * (ceil_div(tiles, parts) + TILES_TO_START);
    };
    for (int64_t parts = fewest; parts <= min(tiles, fewest + job->gpu.sms); parts++)
        if (time(parts) < time(best)) best = parts;
    return best;
}

static void score(const uw_job *job, const batch &b) {
    operand_maps maps = {uw_tensor_map(job, &job->tensors[KEYS], PAGE),
                         uw_tensor_map(job, &job->tensors[Q], HEADS)};
    int queries = b.queries <= 2 ? 2 : b.queries <= 4 ? 4 : MOST_QUERIES;
    int64_t groups = b.sequences * ceil_div(b.queries, queries);
    division d = {queries, parts_for(job, groups, b.columns)};
    auto kernel = queries == 2   ? indexer_wgmma<1, true>
                  : queries == 4 ? indexer_wgmma<2, true>
                                 : indexer_wgmma<2, false>;
    launch(job, kernel, {groups * d.parts, THREADS, SHARED_BYTES}, maps, b, d);
}

static void run(const uw_job *job) { score_and_select(job, score); }

static const char *objection(const uw_job *job) {
    const int64_t *q = job->tensors[Q].shape;
    if (q[1] > HEADS || q[2] > WIDTH) return "it takes at most 64 heads of 128";
    return uw_has_elements(&job->tensors[KEYS]) ? nullptr : "TMA needs a key";
}

RUNG(indexer_wgmma) = {
    .name = "wgmma",
    .idea = "tensor cores multiply keys by heads, and the sum over heads stays in registers",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_ROWS, UW_DENSE, UW_ROWS | UW_ALIGNED, UW_DENSE, UW_ROWS | UW_ALIGNED, UW_DENSE, UW_DENSE,
                UW_DENSE},
    .objection = objection,
    .scratch_bytes = selection_bytes,
    .launch = ONLY_E4M3(run),
};
