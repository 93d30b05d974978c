// On Hopper the products by rows are the forward pass's pipeline, with the weights read the other way. The
// outer products use its ring too, but an expert's rows are now K. Only the narrow side of a tile is
// gathered: the wide side is sorted, so TMA brings it once for a pair of blocks. d_gate_up wants the tokens
// on the wide side, so its transpose is computed, and turned over on the way out.
#include "gradient.cuh"
#include "kernels/llm/moe/hopper.cuh"

[[maybe_unused]] constexpr int PIECES = BN / BOX;

template <typename T, bool GATHERS>
__global__ void __launch_bounds__(THREADS, 1)
    moe_rows_wgmma(const __grid_constant__ expert_product p, const __grid_constant__ destination to) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    multiply_experts_into<T, GATHERS, K_BY_N>(to, p);
#endif
}

// In the expert_product, the tokens have k columns and the sorted rows n. Map b is for whole boxes of those,
// and map a for 16 rows. Each expert's results are k x n.
struct outer_results {
    destination mapped;
    uw_tensor transposed; // unless they are mapped
};

// Calls `work(tile, first row, rows with the padding)`. The tiles of one expert take equally long and
// there are many, so the blocks need no queue to stay together.
template <typename Work> DEVICE void for_each_outer_tile(const expert_product &p, Work work) {
    for (unsigned number = blockIdx.x / PAIR;; number += gridDim.x / PAIR) {
        matrix_tile tile = tile_number(number, p.k, p.n, PAIR * BM, BN);
        if (tile.matrix >= p.r.experts) return;
        tile.row += blockIdx.x % PAIR * BM;
        int first = p.r.starts[tile.matrix];
        work(tile, first, p.r.starts[tile.matrix + 1] - first);
    }
}

// Whole boxes would run on into the next expert's rows. Their partners are zeros, but they might be NaN. So a
// last stage comes 16 rows at a time, and the rest of it from outside the matrix, where TMA finds zeros.
DEVICE void request_last_rows(expert_ring stages, const expert_product &p, int column, int first, int rows) {
    constexpr int STEP = UW_MOE_ROW_MULTIPLE;
#pragma unroll 1
    for (int box = blockIdx.x % PAIR; box < BN / BOX; box += PAIR)
#pragma unroll 1
        for (int row = 0; row < BK; row += STEP)
            tma_multicast(memory_of(stages) + (BM + box * BOX + row) * UW_BOX_BYTES, &p.a, column + box * BOX,
                          row < rows ? first + row : -STEP, full(stages), (1 << PAIR) - 1);
}

// Eight threads copy 128 bytes of a token to each box, for 4 rows. Their tokens are read a stage ahead.
[[maybe_unused]] DEVICE void produce_outer(expert_ring &stages, const expert_product &p, matrix_tile tile,
                                           int first, int depth) {
    int thread = threadIdx.x % WARPGROUP, row = thread / 8 * 4, own = thread % 8, column = tile.row + own * 8;
    auto tokens_at = [&](int k) {
        return k + row < depth ? *(const int4 *)(p.r.token_of_row + first + k + row)
                               : make_int4(-1, -1, -1, -1);
    };
    int4 next = tokens_at(0);
#pragma unroll 1
    for (int k = 0; k < depth; k += BK, advance(stages)) {
        int tokens[] = {next.x, next.y, next.z, next.w};
        next = tokens_at(k + BK);
        wait_until_empty(stages);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const char *source = p.tokens + (unsigned)max(tokens[i], 0) * p.token_bytes;
#pragma unroll
            for (int box = 0; box < BM / BOX; box++)
                copy_chunk_async_if<false>(tokens[i] >= 0 && column + box * BOX < p.k,
                                           memory_of(stages) + box * BOX_BYTES +
                                               swizzled_offset(row + i, own),
                                           source + 2 * min(column + box * BOX, p.k - 8));
        }
        copies_arrive_at(full(stages));
        __syncwarp();
        if (thread != 0) continue;
        mbarrier_arrive_expecting(full(stages), BN * UW_BOX_BYTES);
        if (depth - k >= BK)
            request_weights<K_BY_N>(stages, p, {.column = tile.column}, first + k);
        else
            request_last_rows(stages, p, tile.column, first + k, depth - k);
    }
}

// A column of the band becomes 32 bytes of a row: one sector, which two lanes store.
template <int PIECE = 0>
DEVICE void send_transposed(const parcel<BN / 8> &p, int piece, uint32_t slot, const uw_tensor &to) {
    if constexpr (PIECE + 1 < PIECES)
        if (piece != PIECE) return send_transposed<PIECE + 1>(p, piece, slot, to);
    constexpr int SQUARE_BYTES = 16 * 16 * 2;
    unsigned lane = lane_afresh();
    __syncwarp();
#pragma unroll
    for (int i = 0, tile = 8 * PIECE; i < BOX / 16; i++, tile += 2)
        store_fragments_transposed(
            slot + i * SQUARE_BYTES + (lane / 16 * 8 + lane % 8) * 32 + lane / 8 % 2 * 16,
            {p.pairs[tile][0], p.pairs[tile][1], p.pairs[tile + 1][0], p.pairs[tile + 1][1]});
    __syncwarp();
    int row = p.band.column + PIECE * BOX + lane / 2, column = p.band.row + lane % 2 * 8;
#pragma unroll 1
    for (int i = 0; i < BOX / 16; i++, row += 16)
        if (row < (int)to.shape[1] && column < (int)to.shape[2])
            store_chunk(row_in<uint16_t>(to, p.band.inner, row) + column,
                        load_shared<chunk>(slot + i * SQUARE_BYTES + lane * sizeof(chunk)));
}

template <typename T>
DEVICE void consume_outer(expert_ring &stages, const expert_product &p, const outer_results &to, outbox mine,
                          int warp) {
    parcel<BN / 8> outputs;
    auto resume = [&] {
        if (outputs.pieces_left == 0) return;
        int piece = --outputs.pieces_left;
        if (to.mapped.is_mapped)
            send_box(outputs, piece, next_slot(mine), gemm<T>{}, &to.mapped.map);
        else
            send_transposed(outputs, piece, mine.memory, to.transposed);
    };
    for_each_outer_tile(p, [&](matrix_tile tile, int, int depth) {
        float sums[BN / 8][4];
        auto multiply = [&](uint32_t stage) {
            multiply_stage<T, BM>(directions<false, false>(), sums, stage, warp / 4);
        };
        unsigned beat = warp / 4; // the warpgroups take turns, so that one always feeds the tensor cores
        auto meanwhile = [&] {
            if (beat++ % 2 == 0) resume();
        };
        depth > 0 ? consume_stages(stages, depth, sums, multiply, meanwhile) : wgmma_clear(sums);
        while (outputs.pieces_left > 0) resume();
        wrap<T>(outputs, {tile.row + 16 * warp, tile.column, tile.matrix}, sums, to.mapped);
        outputs.pieces_left = outputs.band.row < p.k ? min(PIECES, (int)ceil_div(p.n - tile.column, BOX)) : 0;
    });
    while (outputs.pieces_left > 0) resume();
    tma_store_wait<0>(); // the shared memory must outlive the copies
}

template <typename T>
__global__ void __launch_bounds__(THREADS, 1)
    moe_outer_wgmma(const __grid_constant__ expert_product p, const __grid_constant__ outer_results to) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    uint32_t memory = dynamic_shared_memory();
    expert_ring stages = {memory, memory + BARRIERS_AT};
    int warp = uniform_warp_number();
    open_ring(stages, 1, WARPGROUP);
    wait_for_earlier_kernels();
    if (warp >= CONSUMER_WARPS) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        for_each_outer_tile(
            p, [&](matrix_tile tile, int first, int depth) { produce_outer(stages, p, tile, first, depth); });
        drain(stages);
    } else {
        grow_registers_to<CONSUMER_REGISTERS>();
        consume_outer<T>(stages, p, to, {memory + expert_ring::BYTES + warp * OUTBOX_BYTES_PER_WARP}, warp);
    }
#endif
}

template <typename T> static void by_rows(const uw_job *job, const row_product &of, routing r) {
    expert_product p =
        (of.gathers ? product_of<true, K_BY_N> : product_of<false, K_BY_N>)(job, of.a, of.matrices, r);
    launch(job, of.gathers ? moe_rows_wgmma<T, true> : moe_rows_wgmma<T, false>, grid_for(job, p), p,
           destination_of(job, of.results));
}

template <typename T> static void outer(const uw_job *job, const outer_product &of, routing r) {
    expert_product p = {uw_tensor_map(job, &of.sorted, UW_MOE_ROW_MULTIPLE),
                        batch_map(job, of.sorted, BOX),
                        (const char *)of.tokens.data,
                        of.tokens.strides[0] * 2,
                        (int)of.sorted.shape[1],
                        (int)of.tokens.shape[1],
                        r};
    const uw_tensor &d = of.results;
    uw_tensor batch = {
        d.data, d.dtype, 4, {1, d.shape[0], d.shape[1], d.shape[2]}, {0, d.strides[0], d.strides[1], 1}};
    int64_t tiles = r.experts * ceil_div(p.k, PAIR * BM) * ceil_div(p.n, BN);
    launch(job, moe_outer_wgmma<T>,
           {PAIR * min(tiles, (int64_t)max(job->gpu.sms / PAIR, 1)), THREADS, SHARED_BYTES, PAIR}, p,
           {of.transposes ? destination{} : destination_of(job, batch), d});
}

template <typename T> static void run(const uw_job *job) {
    run_backward<T>(job,
                    {by_rows<T>, outer<T>, tile_rows_for(sizes_of_gradient(job->tensors, job->options))});
}

static const char *objection(const uw_job *job) {
    return job->tensors[X].shape[0] == 0 ? "there are no tokens" : has_rows_of_partial_chunks(job);
}

RUNG(moe_backward_wgmma) = {
    .name = "wgmma",
    .idea = "pairs of blocks share the sorted rows, and each gathers its own tokens",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = GRADIENT_LAYOUTS(UW_ALIGNED),
    .objection = objection,
    .scratch_bytes = backward_scratch,
    .launch = EACH_HALF(run),
};
