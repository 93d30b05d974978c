// `mma` reads the keys again for every 16 rows, which a prompt has by the thousand. Here a block takes up to
// 128 rows, and its warps share each step of keys: FlashAttention, with loads that go through the page table.
#include "prefill.cuh"

constexpr int WARPS = 4, THREADS = WARPS * WARP;

template <int D> constexpr int BANDS = D <= 128 ? 2 : 1; // of 16 rows, for each warp
template <int D> constexpr int BM = WARPS * 16 * BANDS<D>;
template <int D> constexpr int BN = D <= 64 ? 64 : 32;
template <int D> constexpr int SHARED_BYTES = TILE_BYTES<BM<D> + 2 * BN<D>, D>;

template <typename T, int D>
DEVICE void do_job(const paged_batch &b, const cutting &cuts, const prefill_job &job) {
    extern __shared__ __align__(128) char memory[];
    constexpr int RUN = BN<D> / (THREADS / 8);
    int first_row = threadIdx.x / WARP * 16 * BANDS<D>, own_key = threadIdx.x / 8 * RUN;
    uint32_t queries = shared_address(memory), own_queries = queries + first_row * TILE_BYTES<1, D>;
    uint32_t keys = queries + TILE_BYTES<BM<D>, D>, values = keys + TILE_BYTES<BN<D>, D>;
    auto request = [&](const strided_rows &cache, uint32_t tile, key_run run) {
        request_run<D, RUN>(b, cache, job.tile, run, job.end_key,
                            [&](int i, int c) { return tile + offset_in_tile<D>(own_key + i, c); });
    };
    auto wait_for_all = [] { copies_commit(), copies_wait<0>(), __syncthreads(); };

    key_run run = look_up(b, job.tile, job.first_key + own_key, job.end_key);
    if (job.first_key < job.end_key) {
        request_queries<D, BM<D>, THREADS>(
            b, job.tile, [&](int row, int c) { return queries + offset_in_tile<D>(row, c); });
        request(b.k_cache, keys, run);
    }
    running_softmax softmax[BANDS<D>];
    float outputs[BANDS<D>][D / 8][4] = {};
    int unmasked = keys_all_see(b, job);
#pragma unroll 1
    for (int key = job.first_key; key < job.end_key; key += BN<D>) {
        wait_for_all();
        request(b.v_cache, values, run);
        run = look_up(b, job.tile, run.first + BN<D>, job.end_key);
        float scores[BANDS<D>][BN<D> / 8][4] = {};
        add_scores<T, D>(
            scores, [&](int band, int column) { return square_at<D>(own_queries, 16 * band, column); }, keys);

        wait_for_all();
        if (key + BN<D> < job.end_key) request(b.k_cache, keys, run);
#pragma unroll
        for (int band = 0; band < BANDS<D>; band++) {
            if (unmasked < key + BN<D>)
                hide_unseen(scores[band], seen_in_job(b, job, first_row + 16 * band), key);
            scale_rows(outputs[band], update_softmax<true>(softmax[band], scores[band], b.scale));
        }
        add_values<T, D>(outputs, scores, values);
    }
#pragma unroll
    for (int band = 0; band < BANDS<D>; band++)
        store_band<T>(outputs[band], finish_softmax<true>(softmax[band]), b, cuts, job,
                      first_row + 16 * band);
}

template <typename T, int D>
static __global__ void __launch_bounds__(THREADS, 2) paged_attention_prefill(paged_batch b, cutting cuts) {
#if __CUDA_ARCH__ >= 800
    __shared__ prefill_job job; // the outputs need the registers
    wait_for_earlier_kernels();
    census counted = take_census(count_units(b, job_counter<BM<D>>(b, cuts)));
    if (blockIdx.x >= counted.total) return;
    prefill_job found = job_at<BM<D>, BN<D>>(b, cuts, counted, blockIdx.x);
    if (threadIdx.x == 0) job = found;
    __syncthreads();
    do_job<T, D>(b, cuts, job);
#endif
}

template <typename T, int D>
static void launch_jobs(const uw_job *job, const paged_batch &b, const cutting &cuts) {
    launch(job, paged_attention_prefill<T, D>, {most_jobs(b, cuts, BM<D>), THREADS, SHARED_BYTES<D>}, b,
           cuts);
}

static void run(const uw_job *job) { uw_prefill_from_pages(job, FOR_DTYPE_AND_WIDTH(launch_jobs, job)); }

RUNG(paged_attention_prefill) = {
    .name = "prefill",
    .idea = "tiles of 128 rows that share their keys, for sequences with many tokens",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = 72 * 1024, // for `mma`
    .layouts = PAGED_LAYOUTS,
    .objection = uw_objection_to_prefill,
    .scratch_bytes = uw_bytes_to_prefill,
    .launch = {nullptr, nullptr, run, run},
};
