// In `simple` every head read the keys afresh. Here 64 rows meet 64 keys on the tensor cores. Their queries
// take 72 KB and their outputs 128 KB, more than one warpgroup's registers, so three divide the work by its
// kind: one holds the queries and scores, and two hold the outputs and sum. Shared memory is left to the
// keys.
#include "scorer.cuh"
#include "summer.cuh"

constexpr int THREADS = SUMMERS + WARPGROUP;

template <typename T, bool FULL>
static __global__ void __launch_bounds__(THREADS, 1)
    mla_wgmma(const __grid_constant__ latent p, const __grid_constant__ sharing s,
              const __grid_constant__ latent_maps maps) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    constexpr int SCORER_REGISTERS = 184, SUMMER_REGISTERS = 160; // of the 3 x 168 that the block starts with
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < STAGES; stage++) {
            mbarrier_init(landed(stage), LOADERS_ARRIVALS);
            mbarrier_init(weighed(stage), WARPGROUP);
        }
        mbarrier_publish_init();
    }
    wait_for_earlier_kernels();
    find_share(&board().start, p, s);
    int warp = uniform_warp_number();
    if (warp < SUMMERS / WARP) {
        shrink_registers_to<SUMMER_REGISTERS>();
        run_summer<T, FULL>(warp, p, s, maps);
    } else {
        grow_registers_to<SCORER_REGISTERS>();
        run_scorer<T>(p, s);
    }
#endif
}

static latent_maps maps_of(const uw_job *job, const latent &p) {
    uw_tensor pages = {(void *)p.keys, job->dtype, 2, {p.key_rows, p.width}, {p.key_pitch, 1}};
    uw_tensor out = {
        p.out, job->dtype, 4, {1, p.groups, p.rows, p.value_size}, {0, p.rows * p.out_pitch, p.out_pitch, 1}};
    int band[] = {1, 1, 16};
    return {p.lengths && p.key_rows ? uw_tensor_map(job, &pages, BN) : CUtensorMap{},
            uw_box_map(job, &out, band)};
}

constexpr size_t PART_BYTES_PER_BLOCK = 2 * BM * PART_FLOATS<VALUES> * sizeof(float);

size_t uw_bytes_for_latent_parts(const uw_job *job) {
    return job->gpu.sms * (PART_BYTES_PER_BLOCK + sizeof(cut_item));
}

void uw_attend_on_wgmma(const uw_job *job) {
    latent p = uw_latent_of(job);
    int tiles = ceil_div(p.rows, BM), items_per_group = ceil_div(tiles, min(LARGEST_TEAM, job->gpu.sms));
    int team_size = ceil_div(tiles, items_per_group);
    sharing s = {team_size, items_per_group, (float *)job->scratch,
                 (cut_item *)((char *)job->scratch + job->gpu.sms * PART_BYTES_PER_BLOCK)};
    int64_t most_steps = ceil_div(max(p.slots, 1), BN) * p.groups * items_per_group;
    int teams = min(ceil_div(most_steps, LEAST_SHARE), (int64_t)job->gpu.sms / s.team_size);
    int blocks = teams * s.team_size;
    bool is_f16 = job->dtype == UW_F16;
    auto full = is_f16 ? mla_wgmma<f16, true> : mla_wgmma<bf16, true>;
    auto narrower = is_f16 ? mla_wgmma<f16, false> : mla_wgmma<bf16, false>;
    launch(job, p.width == UW_LATENT_MOST_WIDTH ? full : narrower, {blocks, THREADS, TILES_BYTES}, p, s,
           maps_of(job, p));
    if (teams > 1 && p.slots > BN)
        launch(job, is_f16 ? mla_merge<f16> : mla_merge<bf16>,
               {blocks * ceil_div(min(p.rows, BM), MERGED_ROWS), MERGED_ROWS * MERGERS_PER_ROW}, p, s,
               blocks);
}

RUNG(mla_wgmma) = {
    .name = "wgmma",
    .idea = "one warpgroup scores and two sum, on equal shares of the pages",
    .architectures = UW_SM90,
    .shared_bytes = TILES_BYTES + sizeof(noticeboard),
    .layouts = LATENT_LAYOUTS(UW_ALIGNED),
    .scratch_bytes = uw_bytes_for_latent_parts,
    .launch = {nullptr, nullptr, uw_attend_on_wgmma, uw_attend_on_wgmma},
};
