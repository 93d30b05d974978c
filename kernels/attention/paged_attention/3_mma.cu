// `split` spends more time on arithmetic than memory takes, and has few bytes in flight. Here a tile is 16
// rows on the tensor cores, even if a group fills only four. Each warp takes every WARPS-th step of 16 keys
// through a ring of its own, which cp.async keeps full, so the loop has no barrier.
#include "gather.cuh"
#include "shares.cuh"

constexpr int ROWS = 16, RUN = STEP / (WARP / 8);
constexpr int MOST_STAGES = 3; // or one fewer, where shared memory is short

template <int D> constexpr int WARPS = D <= 128 ? 4 : 2;
template <int D> constexpr int THREADS = WARPS<D> *WARP;
template <int D> constexpr int STAGE_BYTES = 2 * TILE_BYTES<STEP, D>; // keys, then values
template <int D> constexpr int BLOCKS_PER_SM = D <= 64 ? 4 : 2;

template <int D> static constexpr size_t shared_bytes(int stages) {
    return TILE_BYTES<ROWS, D> + WARPS<D> * stages * STAGE_BYTES<D>;
}

template <int D> DEVICE void request_step(const paged_batch &b, const piece &p, key_run run, uint32_t stage) {
    int first_row = threadIdx.x % WARP / 8 * RUN;
    if (run.first - first_row < p.end_key) {
        auto slot = [&](int i, int c) { return stage + offset_in_tile<D>(first_row + i, c); };
        request_run<D, RUN, true>(b, b.k_cache, p.tile, run, p.end_key, slot);
        stage += TILE_BYTES<STEP, D>;
        request_run<D, RUN, true>(b, b.v_cache, p.tile, run, p.end_key, slot);
    }
    copies_commit();
}

// Waits until only the ring's other stages are still on their way.
DEVICE void wait_for_oldest(int stages) {
    if (stages == MOST_STAGES)
        copies_wait<MOST_STAGES - 1>();
    else
        copies_wait<MOST_STAGES - 2>();
}

template <typename T, int D>
DEVICE void attend_to_piece(const paged_batch &b, const sharing &shared, int stages, const piece &p,
                            bool is_last) {
    extern __shared__ __align__(128) char memory[];
    constexpr int STRIDE = WARPS<D> * STEP;
    int warp = threadIdx.x / WARP, first_key = p.first_key + warp * STEP,
        ring_bytes = stages * STAGE_BYTES<D>;
    char *rings = memory + TILE_BYTES<ROWS, D>;
    uint32_t queries = shared_address(memory), ring = shared_address(rings) + warp * ring_bytes;

    key_run runs[MOST_STAGES + 1];
#pragma unroll
    for (int i = 0; i <= MOST_STAGES; i++)
        runs[i] = look_up(b, p.tile, first_key + i * STRIDE + threadIdx.x % WARP / 8 * RUN, p.end_key);
    request_queries<D, ROWS, THREADS<D>>(b, p.tile,
                                         [&](int row, int c) { return queries + offset_in_tile<D>(row, c); });
#pragma unroll 1
    for (int i = 0; i < stages; i++) {
        request_step<D>(b, p, runs[0], ring + i * STAGE_BYTES<D>);
#pragma unroll
        for (int j = 0; j < MOST_STAGES; j++) runs[j] = runs[j + 1];
    }
    key_run next = runs[0];
    keys_seen seen = seen_from_band(b, p.tile, 0);
    running_softmax softmax;
    float outputs[1][D / 8][4] = {};
    wait_for_oldest(stages);
    __syncthreads();

#pragma unroll 1
    for (int key = first_key, i = 0; key < p.end_key; key += STRIDE, i = i + 1 < stages ? i + 1 : 0) {
        uint32_t stage = ring + i * STAGE_BYTES<D>;
        if (is_last && p.end_key - key <= UNIT_KEYS) let_next_kernel_start();
        float scores[1][STEP / 8][4] = {};
        add_scores<T, D>(
            scores, [&](int, int column) { return square_at<D>(queries, 0, column); }, stage);
        scale_rows(scores[0], {b.scale, b.scale});
        hide_unseen(scores[0], seen, key);
        scale_rows(outputs[0], update_softmax<false>(softmax, scores[0]));
        add_values<T, D>(outputs, scores, stage + TILE_BYTES<STEP, D>);
        __syncwarp();
        request_step<D>(b, p, next, stage);
        next = look_up(b, p.tile, next.first + STRIDE, p.end_key);
        wait_for_oldest(stages);
        __syncwarp();
    }

    float *parts = (float *)(rings + warp * ring_bytes);
    store_band_as_parts<D>(outputs[0], finish_softmax<false>(softmax), p.tile.rows,
                           [&](int row) { return parts + row * PART_FLOATS<D>; });
    finish_piece<T, D, ROWS, WARPS<D>>(b, shared, p, (float *)rings, ring_bytes / sizeof(float));
}

template <typename T, int D>
static __global__ void __launch_bounds__(THREADS<D>, blocks_that_fit(THREADS<D>, BLOCKS_PER_SM<D>))
    paged_attention_mma(paged_batch b, sharing shared, int stages) {
    for_each_piece<ROWS>(b, shared.most_rows, [&](const piece &p, bool is_last) {
        attend_to_piece<T, D>(b, shared, stages, p, is_last);
    });
}

template <typename T, int D> static void launch_mma(const uw_job *job, const paged_batch &b, int most_rows) {
    int stages = MOST_STAGES - (shared_bytes<D>(MOST_STAGES) > job->gpu.shared_bytes);
    size_t bytes = shared_bytes<D>(stages);
    int per_sm = min(BLOCKS_PER_SM<D>, (int)(job->gpu.shared_bytes / bytes));
    if (int64_t blocks = blocks_to_share<ROWS>(job, b, per_sm))
        launch(job, paged_attention_mma<T, D>, {blocks, THREADS<D>, bytes}, b,
               {most_rows, (float *)job->scratch, job->counters}, stages);
}

void uw_decode_from_pages(const uw_job *job, const paged_batch &b, int most_rows) {
    FOR_DTYPE_AND_WIDTH(launch_mma, job)(job, b, most_rows);
}

size_t uw_bytes_to_decode(const uw_job *job) { return bytes_of_shared_parts<ROWS>(job); }

static void run(const uw_job *job) { uw_decode_from_pages(job, uw_append_to_pages(job), INT32_MAX); }

RUNG(paged_attention_mma) = {
    .name = "mma",
    .idea = "a group's heads as one tile on the tensor cores, and a cp.async ring for each warp",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = shared_bytes<256>(MOST_STAGES - 1),
    .layouts = PAGED_LAYOUTS,
    .scratch_bytes = uw_bytes_to_decode,
    .launch = {nullptr, nullptr, run, run},
};
