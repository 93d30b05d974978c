// A sequence of a hundred keys has no use for a plan or a ring: `mma` spends its time on instructions, one
// after the other. Here a block has one head of one sequence, and a warp 16 keys at a time, which go straight
// from global memory into fragments. The addresses are worked out before the kernel before has finished.
//
// A sum may take its terms in any order, so a lane's chunk of eight neighbouring dimensions can stand for
// whichever eight `mma` expects of it. The outputs are computed transposed, with the group's heads as
// columns.
#include "device/ptx/grid.cuh"
#include "gather.cuh"

constexpr int MOST_GROUP = 8;

// A warp's step as the page table has it. The page is not yet checked.
struct step {
    int first_key, keys, page;
};

DEVICE step step_at(const paged_batch &b, int sequence_number, int first_key) {
    return {first_key, b.lengths[sequence_number],
            first_key < b.most_keys ? listed_page(b, sequence_number, first_key) : 0};
}

DEVICE bool has_keys(const paged_batch &b, step s) { return s.first_key < s.keys && s.keys <= b.most_keys; }

// A lane's two rows of keys and four of values. The last key stands in for any that come after it.
struct step_rows {
    const chunk *keys[2], *values[4];
};

DEVICE step_rows rows_of_step(const paged_batch &b, step s, int kv_head) {
    int lane = threadIdx.x % WARP, page = is_page(b, s.page) ? s.page : 0, slot = slot_of(b, s.first_key);
    auto row = [&](const strided_rows &cache, int key) {
        return (const chunk *)row_of<uint16_t>(cache, page, kv_head,
                                               slot + min(key, s.keys - 1 - s.first_key));
    };
    step_rows rows;
#pragma unroll
    for (int i = 0; i < 2; i++) rows.keys[i] = row(b.k_cache, fragment_row(2 * i)) + lane % 4;
#pragma unroll
    for (int i = 0; i < 4; i++) rows.values[i] = row(b.v_cache, fragment_column(i / 2, i)) + lane / 4;
    return rows;
}

template <int D> struct step_chunks { chunk q[D / 32], keys[2][D / 32], values[D / 64][4]; };

template <int D> DEVICE step_chunks<D> load_step(const chunk *query, const step_rows &rows) {
    step_chunks<D> loaded;
#pragma unroll
    for (int i = 0; i < D / 32; i++) loaded.q[i] = __ldcg(query + threadIdx.x % 4 + 4 * i);
#pragma unroll
    for (int i = 0; i < D / 16; i++) loaded.keys[i % 2][i / 2] = __ldcg(rows.keys[i % 2] + i / 2 * 4);
#pragma unroll
    for (int i = 0; i < D / 16; i++) loaded.values[i / 4][i % 4] = __ldcg(rows.values[i % 4] + i / 4 * 8);
    return loaded;
}

// Scores have a head in each four lanes, and outputs have two in each lane. This fetches those two's factors.
DEVICE float2 for_own_columns(row_factors of_rows) {
    return {__shfl_sync(ALL_LANES, of_rows.at[0], 4 * fragment_column(0, 0)),
            __shfl_sync(ALL_LANES, of_rows.at[0], 4 * fragment_column(0, 1))};
}

DEVICE uint32_t word_of(chunk c, int i) { return i == 0 ? c.x : i == 1 ? c.y : i == 2 ? c.z : c.w; }

// outputs[n][i] is dimension 64 * (n / 4) + 8 * (lane / 4) + 2 * (n % 4) + i / 2 of head 2 * (lane % 4) + i
// % 2.
template <typename T, int D>
DEVICE void attend_to_step(float (&outputs)[D / 16][4], running_softmax &softmax,
                           const step_chunks<D> &loaded, step s, float scale) {
    float scores[2][4] = {};
#pragma unroll
    for (int k = 0; k < D / 8; k += 2)
#pragma unroll
        for (int n = 0; n < 2; n++)
            mma<T>(scores[n], {word_of(loaded.q[k / 4], k % 4), 0, word_of(loaded.q[k / 4], k % 4 + 1), 0},
                   word_of(loaded.keys[n][k / 4], k % 4), word_of(loaded.keys[n][k / 4], k % 4 + 1));
    scale_rows(scores, {scale, scale});
    hide_unseen(scores, {s.keys, s.keys}, s.first_key);
    float2 shrink = for_own_columns(update_softmax<false>(softmax, scores));
    four_fragments weights = as_operand<T>(scores, 0);
#pragma unroll
    for (int n = 0; n < D / 16; n++) {
        const chunk *v = loaded.values[n / 4];
        four_fragments transposed;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            transposed.at[i] =
                __byte_perm(word_of(v[i & 2], n % 4), word_of(v[i | 1], n % 4), i % 2 ? 0x7632 : 0x5410);
            outputs[n][i] *= i % 2 ? shrink.y : shrink.x;
        }
        mma<T>(outputs[n], transposed, weights.at[0], weights.at[2]);
    }
}

template <int D>
DEVICE void store_as_parts(float (*parts)[PART_FLOATS<D>], const float (&outputs)[D / 16][4],
                           softmax_result result) {
    float2 normaliser = for_own_columns(result.normaliser);
#pragma unroll
    for (int i = 0; i < D / 16; i++) {
        int n = i & ~1, head = i % 2;
        float by = head ? normaliser.y : normaliser.x;
        *(float4 *)&parts[fragment_column(0, head)][n / 4 * 64 + 8 * fragment_row(0) + n % 4 * 2] = {
            outputs[n][head] * by, outputs[n][head + 2] * by, outputs[n + 1][head] * by,
            outputs[n + 1][head + 2] * by};
    }
    if (fragment_column(0, 0) == 0) parts[fragment_row(0)][D] = result.lse[0];
}

template <typename T, int D, int WARPS, int BLOCKS>
static __global__ void __launch_bounds__(WARPS *WARP, blocks_that_fit(WARPS *WARP, BLOCKS))
    paged_attention_short(paged_batch b) {
    static_assert(WARPS * WARP >= MOST_GROUP * D / 4, "a thread for every four outputs");
    __shared__ alignas(16) float parts[WARPS][MOST_GROUP][PART_FLOATS<D>];
    let_next_kernel_start(); // so that the next layer's weights load while this waits
    int token = blockIdx.x / b.kv_heads, kv_head = blockIdx.x % b.kv_heads, warp = threadIdx.x / WARP;
    int own_row = threadIdx.x / (D / 4), column = threadIdx.x % (D / 4) * 4;
    const chunk *query =
        (const chunk *)row_of<T>(b.q, token, kv_head * b.group + min(fragment_row(0), b.group - 1));

    // What is read before the wait is a guess, and is checked while the keys that it names are on their way.
    step guess = step_at(b, token, warp * STEP);
    step_rows rows = rows_of_step(b, guess, kv_head);
#pragma unroll 1
    for (step ahead = guess; has_keys(b, ahead); ahead = step_at(b, token, ahead.first_key + WARPS * STEP))
        prefetch_step(b, ahead.page, kv_head, ahead.first_key, ahead.keys);
    wait_for_earlier_writes();
    step s = step_at(b, token, warp * STEP);
    step_chunks<D> loaded;
    if (has_keys(b, guess)) loaded = load_step<D>(query, rows);

    running_softmax softmax;
    float outputs[D / 16][4] = {};
#pragma unroll 1
    for (bool is_loaded = s.keys == guess.keys && s.page == guess.page; has_keys(b, s); is_loaded = false) {
        if (!is_loaded) loaded = load_step<D>(query, rows_of_step(b, s, kv_head));
        step next = step_at(b, token, s.first_key + WARPS * STEP);
        attend_to_step<T, D>(outputs, softmax, loaded, s, b.scale);
        checked_page(b, s.page);
        s = next;
    }
    store_as_parts<D>(parts[warp], outputs, finish_softmax<false>(softmax));
    __syncthreads();
    if (own_row < b.group)
        store_outputs<T>(b, {token, kv_head * b.group + own_row}, column,
                         merge_parts<D, WARPS>(WARPS, column, [&](int i) { return parts[i][own_row]; }));
    if (s.keys < 0 || s.keys > b.most_keys) report_fault(b, UW_BAD_INDEX);
}

// Few blocks have a warp for nearly every step. Many are smaller, so that they all run at once.
template <typename T> static void run(const uw_job *job) {
    paged_batch b = uw_append_to_pages(job);
    int blocks = b.sequences * b.kv_heads;
    if (b.group == 0 || blocks == 0) return;
    if (b.head_dim == 128)
        launch(job, paged_attention_short<T, 128, 8, 1>, {blocks, 8 * WARP}, b);
    else if (blocks <= 2 * job->gpu.sms)
        launch(job, paged_attention_short<T, 64, 10, 2>, {blocks, 10 * WARP}, b);
    else
        launch(job, paged_attention_short<T, 64, 5, 4>, {blocks, 5 * WARP}, b);
}

static const char *objection(const uw_job *job) {
    const int64_t *cache = job->tensors[K_CACHE].shape;
    if (job->tensors[QUERY_STARTS].dtype) return "it takes one token for each sequence, without query_starts";
    if (cache[DIM_AXIS] != 64 && cache[DIM_AXIS] != 128) return "it takes heads of 64 or 128";
    if (cache[SLOT_AXIS] < STEP) return "it takes pages of at least 16 slots";
    return job->tensors[Q].shape[HEADS_AXIS] > MOST_GROUP * cache[HEADS_AXIS]
               ? "it takes groups of up to 8 heads"
               : nullptr;
}

RUNG(paged_attention_short) = {
    .name = "short",
    .idea = "for short sequences: no plan and no ring, and addresses ready before the wait",
    .architectures = UW_SINCE_SM80,
    .layouts = PAGED_LAYOUTS,
    .objection = objection,
    .launch = EACH_HALF(run),
};
