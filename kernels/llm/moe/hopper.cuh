// The grouped product on Hopper: gemm's ring, with tiles from the router's list. TMA cannot follow a list of
// rows, so where a's rows are tokens, the producer's 128 threads gather them with cp.async into the layout
// that TMA would have made.
#pragma once

#include "device/gemm/parcel.cuh"
#include "device/ptx/cp_async.cuh"
#include "device/ptx/ring_copies.cuh"
#include "queue.cuh"

constexpr int BM = 128, BN = 256, STAGES = 4, PAIR = 2, CONSUMER_WARPS = BM / 16;
constexpr int THREADS = CONSUMER_WARPS * WARP + WARPGROUP;
typedef ring<BM, BN, STAGES, PAIR> expert_ring;
constexpr int BARRIERS_AT = expert_ring::BYTES + CONSUMER_WARPS * OUTBOX_BYTES_PER_WARP;
constexpr int POSTS_AT = BARRIERS_AT + expert_ring::BARRIER_BYTES,
              SHARED_BYTES = POSTS_AT + sizeof(tile_posts);

enum weight_form {
    N_BY_K,
    K_BY_N,
    GATED // [2 * N, K]. A tile is 128 columns of the gate, and then the same ones of up
};

template <weight_form FORM> constexpr int TILE_COLUMNS = FORM == GATED ? BN / 2 : BN;

struct expert_product {
    CUtensorMap a, b;
    const char *tokens; // in place of a's map, if its rows are gathered
    int64_t token_bytes;
    int n, k;
    routing r; // with tile_rows_for's tiles
    tile_queue queue;
};

// Two blocks in a cluster can share the loads of weights, but then an expert's last tile wastes more.
static inline int tile_rows_for(const moe_sizes &s) { return s.pairs >= 8 * BM * s.experts ? PAIR * BM : BM; }

// `a` is [tokens, K] if GATHERED, and else [rows, K]. K is a multiple of 8.
template <bool GATHERED, weight_form FORM>
static expert_product product_of(const uw_job *job, const uw_tensor &a, const uw_tensor &b, routing r) {
    int64_t n = FORM == K_BY_N ? b.shape[2] : b.shape[1] / (FORM == GATED ? 2 : 1);
    uw_tensor batch = {
        b.data, b.dtype, 4, {1, b.shape[0], b.shape[1], b.shape[2]}, {0, b.strides[0], b.strides[1], 1}};
    constexpr unsigned BAND_ROWS = 1024;
    tile_queue queue = {r.tiles,
                        r.tile_count,
                        job->counters,
                        (unsigned)ceil_div(n, TILE_COLUMNS<FORM>),
                        TILE_COLUMNS<FORM>,
                        BAND_ROWS / r.tile_rows,
                        (unsigned)r.tile_rows / BM};
    return {GATHERED ? CUtensorMap{} : uw_tensor_map(job, &a, BOX),
            batch_map(job, batch, FORM == K_BY_N ? BOX : BN / 2),
            (const char *)a.data,
            a.strides[0] * 2,
            (int)n,
            (int)a.shape[1],
            r,
            queue};
}

static inline uw_grid grid_for(const uw_job *job, const expert_product &p) {
    int64_t most = (int64_t)p.r.most_tiles * p.queue.across;
    int blocks = p.queue.blocks;
    return {blocks * min(most, (int64_t)max(job->gpu.sms / blocks, 1)), THREADS, SHARED_BYTES, blocks};
}

// Calls `work(tile, turn)` with this block's part of each tile that is posted.
template <typename Work>
DEVICE void for_each_tile(const tile_queue &queue, const tile_posts *posts, Work work) {
    for (unsigned turn = 0, is_pair = queue.blocks - 1;; turn++) {
        expert_tile tile = posted_tile(posts, turn);
        if (tile.rows == 0) return;
        int upper = is_pair && tile.rows <= BM ? BOX : BM; // a pair shares a short tile evenly
        if (blockIdx.x & is_pair)
            tile.row += upper, tile.rows -= upper;
        else
            tile.rows = min(tile.rows, upper);
        work(tile, turn);
    }
}

// The weights come in two halves. In a pair, each block fetches one for both.
template <weight_form FORM>
DEVICE void request_weights(expert_ring stages, const expert_product &p, expert_tile tile, int k) {
    constexpr int BOXES = FORM == K_BY_N ? BN / 2 / BOX : 1;
    auto request_half = [&](int half, auto load) {
        int column = tile.column + half * (FORM == GATED ? p.n : BN / 2);
#pragma unroll
        for (int box = 0; box < BOXES; box++)
            load(memory_of(stages) + (BM + half * BN / 2 + box * BOX) * UW_BOX_BYTES,
                 FORM == K_BY_N ? make_int4(column + box * BOX, k, tile.expert, 0)
                                : make_int4(k, column, tile.expert, 0));
    };
    if (stages.blocks == PAIR)
        return request_half(blockIdx.x % PAIR, [&](uint32_t to, int4 at) {
            tma_multicast(to, &p.b, at, full(stages), (1 << PAIR) - 1);
        });
    for (int half = 0; half < 2; half++)
        request_half(half, [&](uint32_t to, int4 at) { tma_load(to, &p.b, at, full(stages)); });
}

// One thread asks for everything. A box that runs on into the next expert's rows gives sums that nobody
// keeps.
template <weight_form FORM, typename After>
DEVICE void produce_sorted(expert_ring &stages, const expert_product &p, expert_tile tile, After after_step) {
    int boxes = ceil_div(max(tile.rows, 0), BOX);
#pragma unroll 1
    for (int k = 0; k < p.k; k += BK, advance(stages)) {
        wait_until_empty(stages);
        mbarrier_arrive_expecting(full(stages), (boxes + BN / BOX) * BOX_BYTES);
        request_weights<FORM>(stages, p, tile, k);
        if (boxes > 0) tma_load(memory_of(stages), &p.a, k, tile.row, full(stages));
        if (boxes > 1) tma_load(memory_of(stages) + BOX_BYTES, &p.a, k, tile.row + BOX, full(stages));
        after_step(k);
    }
}

// Eight threads copy a row's 128 bytes, so the warpgroup copies 16 rows at a time. Padding becomes zeros.
template <weight_form FORM, typename After>
DEVICE void produce_gathered(expert_ring &stages, const expert_product &p, expert_tile tile,
                             After after_step) {
    constexpr int CHUNKS = UW_BOX_BYTES / UW_CHUNK_BYTES, AT_ONCE = WARPGROUP / CHUNKS;
    int thread = threadIdx.x % WARPGROUP, row = thread / CHUNKS, own = thread % CHUNKS;
    const char *sources[BM / AT_ONCE];
#pragma unroll
    for (int i = 0; i < BM / AT_ONCE; i++) {
        unsigned token = p.r.token_of_row[tile.row + min(row + i * AT_ONCE, tile.rows - 1)];
        sources[i] = p.tokens + token * p.token_bytes;
    }
#pragma unroll 1
    for (int k = 0; k < p.k; k += BK, advance(stages)) {
        int mine = k + own * 8, rows = mine < p.k ? tile.rows - row : 0;
        unsigned offset = 2 * min(mine, p.k - 8);
        uint32_t to = memory_of(stages) + swizzled_offset(row, own);
        wait_until_empty(stages);
#pragma unroll
        for (int i = 0; i < BM / AT_ONCE; i++)
            copy_chunk_async_if<false>(i * AT_ONCE < rows, to + i * AT_ONCE * UW_BOX_BYTES,
                                       sources[i] + offset);
        copies_arrive_at(full(stages));
        __syncwarp();
        if (thread != 0) continue;
        mbarrier_arrive_expecting(full(stages), BN * UW_BOX_BYTES);
        request_weights<FORM>(stages, p, tile, k);
        after_step(k);
    }
}

// A warpgroup with no rows in a tile leaves the tensor cores to the other.
DEVICE void skip_stages(expert_ring &stages, int depth) {
#pragma unroll 1
    for (int k = 0; k < depth; k += BK, advance(stages)) {
        mbarrier_wait(full(stages), stages.lap);
        release(stages);
    }
}

// The body of a kernel with __launch_bounds__(THREADS, 1). A warp gives a tile's sums to `finish(outbox,
// band, sums)`, which must store nothing if band.rows <= 0. It may leave work for `resume(outbox)`, which
// does a piece of it or returns false, and is called during the next tile's products.
template <typename T, bool GATHERED, weight_form FORM, typename Finish, typename Resume>
DEVICE void multiply_experts(const expert_product &p, Finish finish, Resume resume) {
    uint32_t memory = dynamic_shared_memory();
    expert_ring stages = {memory, memory + BARRIERS_AT};
    stages.blocks = p.queue.blocks;
    tile_posts *posts = (tile_posts *)__cvta_shared_to_generic(memory + POSTS_AT);
    int warp = uniform_warp_number();
    if (threadIdx.x == WARP) tma_prefetch_map(&p.b);
    open_posts(posts);
    open_ring(stages, 1, GATHERED ? WARPGROUP : 0);
    wait_for_earlier_kernels();

    if (warp >= CONSUMER_WARPS) {
        shrink_registers_to<56>();
        if (!GATHERED && threadIdx.x % WARPGROUP != 0) return;
        if (threadIdx.x % WARPGROUP == 0) post_tile(p.queue, posts, 0);
        int taking_step = max((p.k - 1) / BK - 2, 0); // late, so that tiles start in the queue's order
        for_each_tile(p.queue, posts, [&](expert_tile tile, unsigned turn) {
            auto take_next = [&](int k) {
                if (k == taking_step * BK) post_tile(p.queue, posts, turn + 1);
            };
            GATHERED ? produce_gathered<FORM>(stages, p, tile, take_next)
                     : produce_sorted<FORM>(stages, p, tile, take_next);
        });
        drain(stages);
    } else {
        grow_registers_to<224>();
        outbox mine = {memory + expert_ring::BYTES + warp * OUTBOX_BYTES_PER_WARP};
        for_each_tile(p.queue, posts, [&](expert_tile tile, unsigned) {
            if (warp / 4 * BOX >= tile.rows) return skip_stages(stages, p.k);
            float sums[BN / 8][4];
            auto multiply = [&](uint32_t stage) {
                multiply_stage<T, BM>(directions<true, FORM != K_BY_N>(), sums, stage, warp / 4);
            };
            unsigned beat = warp / 4; // the warpgroups take turns, so that one always feeds the tensor cores
            consume_stages(stages, p.k, sums, multiply, [&] {
                if (beat++ % 2 == 0) resume(mine);
            });
            while (resume(mine)) {
            }
            expert_tile band = {tile.expert, tile.row + 16 * warp, min(tile.rows - 16 * warp, 16),
                                tile.column};
            finish(mine, band, sums);
        });
        while (resume(mine)) {
        }
        tma_store_wait<0>(); // the shared memory must outlive the copies
    }
}

// The same, for sums that are only rounded and stored.
template <typename T, bool GATHERED, weight_form FORM>
DEVICE void multiply_experts_into(const destination &to, const expert_product &p) {
    parcel<BN / 8> outputs;
    auto finish = [&](outbox &, expert_tile band, float(&sums)[BN / 8][4]) {
        wrap<T>(outputs, {band.row, band.column}, sums, to);
        outputs.pieces_left = band.rows > 0 ? BN / BOX : 0;
    };
    auto resume = [&](outbox &mine) {
        if (outputs.pieces_left == 0) return false;
        send_box(outputs, BN / BOX - outputs.pieces_left--, next_slot(mine), gemm<T>{}, &to.map);
        return true;
    };
    multiply_experts<T, GATHERED, FORM>(p, finish, resume);
}
