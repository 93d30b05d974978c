// A warp takes one head of one query, and walks its slots one at a time. It reads a key once, for the score
// and as the value. Lane l holds columns l, l + 32, and so on.
#include "slots.cuh"

#include "device/reduce.cuh"
#include "device/scan.cuh"

#include <float.h>

constexpr int WARPS = 4, KEY_PER_LANE = UW_LATENT_MOST_WIDTH / WARP,
              OUT_PER_LANE = UW_LATENT_MOST_VALUES / WARP;

template <typename T> DEVICE void load_row(float (&own)[KEY_PER_LANE], const uint16_t *row, int width) {
#pragma unroll
    for (int i = 0, column = threadIdx.x % WARP; i < KEY_PER_LANE; i++, column += WARP)
        own[i] = column < width ? (float)((const T *)row)[column] : 0;
}

template <typename T> static __global__ void mla_simple(latent p) {
    int row = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP, group = row / p.rows;
    wait_for_earlier_kernels();
    if (group >= p.groups) return;
    float query[KEY_PER_LANE], key[KEY_PER_LANE], sums[OUT_PER_LANE] = {}, peak = -FLT_MAX, total = 0;
    load_row<T>(query, p.q + row * p.q_pitch, p.width);

    for (int slot = 0, seen = slots_seen(p, group, row % p.rows); slot < seen; slot++) {
        int key_row = key_in_slot(p, group, slot, entry_for(p, group, slot));
        if (key_row == NO_KEY) continue;
        load_row<T>(key, p.keys + key_row * p.key_pitch, p.width);
        float score = 0;
#pragma unroll
        for (int i = 0; i < KEY_PER_LANE; i++) score += query[i] * key[i];
        score = warp_reduce<plus<float>>(score) * p.scale;

        float old_peak = peak;
        peak = fmaxf(peak, score);
        float fade = __expf(old_peak - peak), weight = __expf(score - peak);
        total = total * fade + weight;
#pragma unroll
        for (int i = 0; i < OUT_PER_LANE; i++) sums[i] = sums[i] * fade + weight * key[i];
    }

    float by = total == 0 ? 0 : 1 / total;
#pragma unroll
    for (int i = 0, column = lane; i < OUT_PER_LANE; i++, column += WARP)
        if (column < p.value_size) ((T *)p.out)[row * p.out_pitch + column] = sums[i] * by;
    if (p.lse && lane == 0) p.lse[row] = peak + logf(total);
}

void uw_attend_simply(const uw_job *job) {
    latent p = uw_latent_of(job);
    launch(job, job->dtype == UW_F16 ? mla_simple<f16> : mla_simple<bf16>,
           {ceil_div(p.groups * p.rows, WARPS), WARPS * WARP}, p);
}

RUNG(mla_simple) = {
    .name = "simple",
    .idea = "a warp for each head of each query, which reads a key once for both uses",
    .architectures = UW_ANY_GPU,
    .layouts = LATENT_LAYOUTS(0),
    .launch = {nullptr, nullptr, uw_attend_simply, uw_attend_simply},
};
