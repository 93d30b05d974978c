// The frame of both wgmma rungs: a block's warps take their roles, and blocks stay until no job is left.
#pragma once

#include "attention.h"
#include "device/attention/mask_fragments.cuh"
#include "device/attention/weights.cuh"
#include "producer.cuh"

template <typename T, bool FOLDED, typename Tiling, int TILES>
DEVICE void finish_job(consumer<Tiling> &c, const call &x, job_note job, const running_softmax &rows,
                       const float (&outputs)[TILES][4]) {
    int query = job.first_query + 16 * c.warp;
    softmax_result result = FOLDED ? finish_bet(rows) : finish_softmax<false>(rows);
    send_outputs<T>(c.pipe.box, &x.o, moved(corner_of(x.a, job.s, QUERIES, job.head), query), outputs,
                    result.normaliser);
    int row = query + fragment_row(threadIdx.x % 2 * 2);
    if (x.lse && threadIdx.x % 4 < 2 && row < job.s.queries)
        x.lse[lse_index(x.a, job.s, job.head, row)] = threadIdx.x % 2 ? result.lse[1] : result.lse[0];
}

template <typename Tiling, bool EXTRAS, typename Consume>
DEVICE void take_roles(const call &x, Consume consume) {
    constexpr int LENT = EXTRAS ? 8 : 0; // registers that the producer needs to judge tiles
    constexpr bool CROWDED = Tiling::THREADS == 4 * WARPGROUP;
    Tiling pipe = open_pipeline<Tiling>();
    int warp = uniform_warp_number();
    if (threadIdx.x < 4) tma_prefetch_map(&x.o + threadIdx.x);
    wait_for_earlier_kernels();
    check_offsets(x.a);
    if (warp < 4) {
        shrink_registers_to<CROWDED ? 32 : PRODUCER_REGISTERS + 2 * LENT>();
        if (warp == 0) produce<EXTRAS>(pipe, x);
    } else {
        grow_registers_to<CROWDED ? 160 : CONSUMER_REGISTERS - LENT>();
        pipe.box.memory += (warp - 4) * OUTBOX_BYTES_PER_WARP;
        consume(consumer<Tiling>{pipe, warp - 4});
        tma_store_wait<0>();
    }
}

template <typename Tiling>
static void launch_roles(const uw_job *job, const attention &a, void (*kernel)(call)) {
    constexpr int CLUSTER = Tiling::CLUSTER, MIXED_WAVES = 3;
    const uw_tensor *t = job->tensors;
    call x = {head_map(job, a, t[O], 16),
              head_map(job, a, t[Q], Tiling::BM),
              head_map(job, a, t[K], Tiling::BN),
              head_map(job, a, t[V], Tiling::BN),
              a,
              order_of(a, QUERIES, CLUSTER * Tiling::BM, a.heads, MIXED_WAVES * job->gpu.sms / CLUSTER),
              job->counters,
              uw_has_elements(&t[LSE]) ? data<float>(job, LSE) : nullptr};
    int clusters = min(x.order.heads * x.order.per_head, job->gpu.sms / CLUSTER);
    launch(job, kernel, {clusters * CLUSTER, Tiling::THREADS, SHARED_BYTES, CLUSTER > 1 ? CLUSTER : 0}, x);
}

// A pair visits the keys that either of its jobs sees, so it suits long jobs.
static bool suits_pairs(const uw_job *job, const attention &a) {
    constexpr int FEWEST_KEYS = 4096, FEWEST_QUERIES = 1024;
    return !a.offsets.data && job->gpu.max_cluster >= 2 && min(a.keys, a.behind) >= FEWEST_KEYS &&
           a.queries >= FEWEST_QUERIES;
}

static const char *cannot_be_mapped(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    if (a.keys == 0) return "a tensor map cannot be empty";
    return a.heads * tiles_per_head(a, QUERIES, tiling<64, 64>::BM) > INT32_MAX
               ? "its jobs are numbered in 32 bits"
               : nullptr;
}
