// The launches of a batch that may hold prefill: the long sequences, the merge of their cuts, and the short
// ones.
#ifndef UPWARP_HIP // only the tensor cores' rungs call these
#include "prefill.cuh"

constexpr int THREADS = 128, USUAL_TILE_ROWS = 128;

// A thread merges four columns of a row, if its sequence was cut.
template <typename T, int D> static __global__ void paged_merge_cuts(paged_batch b, cutting cuts) {
    wait_for_earlier_kernels();
    int heads = b.kv_heads * b.group, number = thread_in_grid() / (D / 4), column = threadIdx.x % (D / 4) * 4;
    query_row row = {number / heads, number % heads};
    if (row.token >= b.tokens) return;
    int count = cuts_of(b, cuts, sequence_of_token(b, row.token));
    auto part_at = [&](int cut) { return part_of<D>(b, cuts, row, cut); };
    if (count > 1) store_outputs<T>(b, row, column, merge_parts<D, 8>(count, column, part_at));
}

template <typename T, int D>
static void merge_cuts(const uw_job *job, const paged_batch &b, const cutting &cuts) {
    launch(job, paged_merge_cuts<T, D>,
           {ceil_div(b.tokens * b.kv_heads * b.group * (D / 4), THREADS), THREADS}, b, cuts);
}

static int64_t rows_of_q(const uw_job *job) {
    return job->tensors[Q].shape[TOKEN_AXIS] * job->tensors[Q].shape[HEADS_AXIS];
}

static bool may_prefill(const uw_job *job) {
    return job->tensors[QUERY_STARTS].dtype && job->tensors[LENGTHS].shape[0] > 0 &&
           uw_has_elements(&job->tensors[K_CACHE]) &&
           rows_of_q(job) > MOST_DECODE_ROWS * job->tensors[K_CACHE].shape[HEADS_AXIS];
}

// As many as give each SM a job.
static int most_cuts(const uw_job *job) {
    const int64_t *cache = job->tensors[K_CACHE].shape;
    int64_t tiles = ceil_div(rows_of_q(job) / cache[HEADS_AXIS], USUAL_TILE_ROWS) * cache[HEADS_AXIS];
    int64_t worth = job->tensors[PAGE_TABLE].shape[1] * cache[SLOT_AXIS] / KEYS_WORTH_A_CUT;
    return max(min((int)min(job->gpu.sms / tiles, worth), MOST_CUTS), 1);
}

void uw_prefill_from_pages(const uw_job *job, prefill_launcher launch_jobs) {
    paged_batch b = uw_append_to_pages(job);
    if (!may_prefill(job)) return uw_decode_from_pages(job, b, INT32_MAX);
    cutting cuts = {most_cuts(job), (float *)job->scratch};
    launch_jobs(job, b, cuts);
    if (cuts.most > 1) FOR_DTYPE_AND_WIDTH(merge_cuts, job)(job, b, cuts);
    uw_decode_from_pages(job, b, MOST_DECODE_ROWS);
}

// The kernels run one after the other, so they use the same bytes.
size_t uw_bytes_to_prefill(const uw_job *job) {
    size_t to_decode = uw_bytes_to_decode(job);
    if (!may_prefill(job) || most_cuts(job) == 1) return to_decode;
    return max(to_decode, (size_t)(rows_of_q(job) * most_cuts(job)) * bytes_of_part(job));
}

const char *uw_objection_to_prefill(const uw_job *job) {
    return (float)job->options[SCORE_SCALE] >= FLT_MIN ? nullptr
                                                       : "it takes the largest score before scaling";
}
#endif
