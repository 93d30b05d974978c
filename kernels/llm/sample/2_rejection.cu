// The sort orders a whole row to pick one token of it. Here a block only reads its row: once for the greatest
// logit, a few times to find where top-k cuts, and twice for each token that it tries on top-p.
#include "rejection.cuh"

constexpr int MOST_THREADS = 1024, LOGITS_PER_THREAD = 8;

template <typename T>
__global__ void __launch_bounds__(MOST_THREADS, 1) draw_by_rejection(batch b, const T *logits) {
    wait_for_earlier_kernels();
    logits += blockIdx.x * b.pitch;
    rules how = rules_of(b, blockIdx.x);
    auto each = [&](place floor, auto visit) {
        for (uint32_t token = threadIdx.x; token < b.vocabulary; token += blockDim.x) {
            float logit = logits[token];
            if (place_of(logit, token) >= floor) visit(place_of(logit, token), logit);
        }
    };
    place top = NOWHERE;
    each(NOWHERE, [&](place at, float) { top = higher(top, at); });
    top = over_block<highest_in_warp>(top);
    write_token(b, blockIdx.x, how.temperature == 0 ? top : draw(logits, how, value_in(top), each));
}

template <typename T> static void run(const uw_job *job) {
    uw_job penalised;
    job = after_penalty(job, &penalised);
    batch b = batch_of(job);
    int threads = max(WARP, power_of_two_for(b.vocabulary / LOGITS_PER_THREAD, MOST_THREADS));
    launch(job, draw_by_rejection<T>, {b.rows, (unsigned)threads}, b, data<T>(job, LOGITS));
}

RUNG(sample_rejection) = {
    .name = "rejection",
    .idea = "no sort: select top-k's cut by radix, and redraw what top-p refuses",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_STRIDED, UW_ROWS},
    .scratch_bytes = bytes_to_penalise,
    .launch = EACH_FLOAT(run),
};
