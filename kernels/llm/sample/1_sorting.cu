// Sort each row, greatest first. Then top-k keeps the first k, and top-p those before which the running sum
// of weights is under its share. A warp walks each sorted row. The sort is the library's own.
#include "sample.cuh"

#include "kernels/patterns/sort/within.cuh"

template <typename T> __global__ void draw_from_sorted(batch b, const T *sorted, const int64_t *tokens) {
    int64_t row = blockIdx.x;
    sorted += row * b.vocabulary;
    tokens += row * b.vocabulary;
    rules how = rules_of(b, row);
    uint32_t count = how.temperature == 0 ? 1 : how.top_k ? how.top_k : b.vocabulary;
    auto mass_at = [&](uint32_t i) { return i < count ? as_mass(weight_of(how, sorted[i], sorted[0])) : 0; };

    mass total = 0;
    for (uint32_t i = threadIdx.x; i < count; i += WARP) total += mass_at(i);
    mass limit = mass_limit(how, warp_reduce<plus<mass>>(total)), above = 0;

    place winner = NOWHERE;
    for (uint32_t first = 0; first < count; first += WARP) {
        uint32_t i = first + threadIdx.x;
        prefix<mass> running = warp_prefix<plus<mass>>(mass_at(i), (mass)0);
        if (i < count && (how.top_p == 1 || above + running.before < limit))
            winner = higher(winner, place_of(score_of(how, sorted[i], tokens[i]), tokens[i]));
        above += running.total;
    }
    write_token(b, row, warp_reduce<higher>(winner));
}

static uw_tensor rows_to_sort(const uw_job *job) {
    const uw_tensor *logits = &job->tensors[LOGITS];
    int64_t shape[] = {1, logits->shape[0], logits->shape[1]};
    return uw_dense(logits->data, job->dtype, 3, shape);
}

static size_t scratch_bytes(const uw_job *job) {
    return bytes_to_penalise(job) + bytes_to_sort_within(job, rows_to_sort(job), true);
}

template <typename T> static void run(const uw_job *job) {
    uw_job penalised;
    job = after_penalty(job, &penalised);
    sorted_rows sorted = sort_within(job, rows_to_sort(job), true);
    batch b = batch_of(job);
    draw_from_sorted<<<b.rows, WARP, 0, job->stream>>>(b, (const T *)sorted.keys, sorted.positions);
}

RUNG(sample_sorting) = {
    .name = "sorting",
    .idea = "sort each row, and cut it where top-k or top-p says",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_STRIDED, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
