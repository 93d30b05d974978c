// On mma, a warp loads, multiplies and exponentiates in turn, and the tensor cores wait for it. Now one warp
// asks TMA for the tiles, and two warpgroups of 64 queries share wgmma: while one multiplies, the other does
// its softmax. Their steps run on from one job into the next.
#include "device/attention/mask_pairs.cuh"
#include "device/attention/summary.cuh"
#include "roles.cuh"

template <typename T, typename Tiling, int TILES>
DEVICE void start_scores(consumer<Tiling> &c, float (&scores)[TILES][4], uint32_t keys) {
    if constexpr (Tiling::HOLDS_QUERIES)
        start_scores<T>(scores, c.queries, keys);
    else
        start_scores<T, Tiling::BM, Tiling::SIZE>(scores, memory_of(c.pipe.queries) + c.warp / 4 * BOX_BYTES,
                                                  keys);
}

template <typename T, bool EXTRAS, int TILES>
DEVICE void mask_scores(float (&scores)[TILES][4], const attention &a, const job_note &job, int warp,
                        int key) {
    int query = job.first_query + 16 * warp;
    if constexpr (EXTRAS) apply_extras_in_parts<T>(scores, a, job.s, job.head, query, key);
    hide_outside_band(scores, a, sequence(job.s), query, key);
}

// Two products go together: one step's weights by its values, and the queries by the next step's keys.
template <typename T, bool EXTRAS, typename Tiling> DEVICE void consume(consumer<Tiling> c, const call &x) {
    float scores[Tiling::BN / 8][4] = {}, outputs[Tiling::VALUE_SIZE / 8][4] = {};
    four_fragments weights[Tiling::BN / 16];
    running_softmax rows;

    auto keys = c.pipe.tiles;
    step_note step = wait_for_keys(c, keys, keys);
    if (step.flags & STOP) return;
    begin_job(c);
    start_scores<T>(c, scores, memory_of(keys));
    wgmma_wait<0>();
    for (;;) {
        wgmma_results(scores);
        release(keys);
        if (!Tiling::HOLDS_QUERIES && step.flags & LAST) release(c.pipe.queries);
        if (EXTRAS) scale_rows(scores, {x.a.scale, x.a.scale});
        if (step.flags & MASKED) mask_scores<T, EXTRAS>(scores, x.a, note_of(c), c.warp, step.first_key);
        bool first = step.flags & FIRST;
        weigh_scores<T, !EXTRAS>(weights, rows, scores, outputs, x.a.scale, first);

        auto values = after(keys);
        keys = after(values);
        step = wait_for_keys(c, keys, values);
        if (step.flags & STOP) {
            start_outputs<T>(outputs, weights, memory_of(values), !first);
            wgmma_finish(outputs);
            release(values);
            return finish_job<T, !EXTRAS>(c, x, note_of(c), rows, outputs);
        }
        if (step.flags & FIRST) begin_job(c);

        start_outputs<T>(outputs, weights, memory_of(values), !first);
        start_scores<T>(c, scores, memory_of(keys));
        wgmma_wait<1>();
        wgmma_results(outputs);
        release(values);
        if (step.flags & FIRST) finish_job<T, !EXTRAS>(c, x, note_of(c, 1), rows, outputs);
        wgmma_wait<0>();
    }
}

template <typename T, typename Tiling, bool EXTRAS>
static __global__ void __launch_bounds__(Tiling::THREADS, 1) attention_wgmma(const __grid_constant__ call x) {
    ONLY_SM90(take_roles<Tiling, EXTRAS>(x, [&](consumer<Tiling> c) { consume<T, EXTRAS>(c, x); }));
}

template <typename T, int SIZE> static void run_size(const uw_job *job, const attention &a) {
    typedef tiling<SIZE, SIZE> alone;
    typedef tiling<SIZE, SIZE, 2> pair;
    if (has_extras(a)) return launch_roles<alone>(job, a, attention_wgmma<T, alone, true>);
    if constexpr (SIZE == 256)
        if (suits_pairs(job, a)) return launch_roles<pair>(job, a, attention_wgmma<T, pair, false>);
    launch_roles<alone>(job, a, attention_wgmma<T, alone, false>);
}

template <typename T> static void run(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    summarise_mask<T>(job, a, job->scratch);
    int size = max(a.size, a.value_size);
    (size <= 64 ? run_size<T, 64> : size <= 128 ? run_size<T, 128> : run_size<T, 256>)(job, a);
}

static size_t scratch_bytes(const uw_job *job) { return summary_bytes(attention_of(job, &job->tensors[Q])); }

RUNG(attention_wgmma) = {
    .name = "wgmma",
    .idea = "TMA loads, and one warpgroup multiplies during the other's softmax",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = ATTENTION_LAYOUTS,
    .objection = cannot_be_mapped,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_HALF(run),
};
