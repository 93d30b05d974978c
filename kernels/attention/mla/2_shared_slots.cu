// `simple` waits for an entry and then for a key at every slot, and pays for 576 columns however few there
// are. Here several warps share out a row's slots. Each looks up a slot in every lane, loads a few keys at
// once, and leaves a part in shared memory, where the parts are merged.
#include "slots.cuh"

#include "device/attention/parts.cuh"
#include "device/ptx/load_if.cuh"
#include "device/reduce.cuh"
#include "device/scan.cuh"

constexpr int WARPS = MOST_SHARERS;

// Rows are padded with zeros to WIDTH columns. Lane l holds columns l, l + 32, and so on.
template <int WIDTH> struct lane_columns { float at[WIDTH / WARP]; };

template <int WIDTH> struct running_part {
    lane_columns<WIDTH> sums = {};
    float peak = -FLT_MAX, total = 0;
};

template <typename T, int WIDTH> DEVICE lane_columns<WIDTH> load_columns(const uint16_t *row, int width) {
    lane_columns<WIDTH> own;
#pragma unroll
    for (int i = 0; i < WIDTH / WARP; i++)
        own.at[i] = load_if((int)threadIdx.x + i * WARP < width, (const T *)row + threadIdx.x + i * WARP);
    return own;
}

// Adds the keys that the lanes from `first` on have looked up.
template <typename T, int WIDTH, int AT_ONCE>
DEVICE void add_keys(running_part<WIDTH> &part, const latent &p, const lane_columns<WIDTH> &query,
                     int looked_up, int first) {
    lane_columns<WIDTH> keys[AT_ONCE];
    float scores[AT_ONCE], old_peak = part.peak;
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) {
        int row = __shfl_sync(ALL_LANES, looked_up, first + n);
        keys[n] = load_columns<T, WIDTH>(p.keys + row * p.key_pitch, row == NO_KEY ? 0 : p.width);
        scores[n] = row == NO_KEY ? -INFINITY : 0;
    }
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) {
        float product = 0;
#pragma unroll
        for (int i = 0; i < WIDTH / WARP; i++) product += query.at[i] * keys[n].at[i];
        product = warp_reduce<plus<float>>(product);
        if (scores[n] == 0) scores[n] = product * p.scale;
        part.peak = fmaxf(part.peak, scores[n]);
    }
    float fade = __expf(old_peak - part.peak);
    part.total *= fade;
#pragma unroll
    for (float &sum : part.sums.at) sum *= fade;
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) {
        float weight = __expf(scores[n] - part.peak);
        part.total += weight;
#pragma unroll
        for (int i = 0; i < WIDTH / WARP; i++) part.sums.at[i] += weight * keys[n].at[i];
    }
}

template <typename T, int WIDTH> DEVICE running_part<WIDTH> attend_to_share(const latent &p, int row) {
    constexpr int AT_ONCE = KEYS_AT_ONCE(WIDTH);
    int group = (unsigned)row / p.rows, seen = max(slots_seen(p, group, row - group * p.rows), 0);
    int share = (seen + blockDim.y - 1) / blockDim.y, end = min(share * (int)(threadIdx.y + 1), seen);
    lane_columns<WIDTH> query = load_columns<T, WIDTH>(p.q + row * p.q_pitch, p.width);
    running_part<WIDTH> part;
    for (int first = share * threadIdx.y; first < end; first += WARP) {
        int slot = first + threadIdx.x;
        int looked_up = slot < end ? key_in_slot(p, group, slot, entry_for(p, group, slot)) : NO_KEY;
#pragma unroll 1
        for (int lane = 0; lane < min(end - first, WARP); lane += AT_ONCE)
            add_keys<T, WIDTH, AT_ONCE>(part, p, query, looked_up, lane);
    }
    return part;
}

// The block is a warp by the sharers of a row by rows.
template <typename T, int WIDTH>
static __global__ void __launch_bounds__(WARPS *WARP, RESIDENT_WARPS(WIDTH) / WARPS)
    mla_shared_slots(const __grid_constant__ latent p) {
    constexpr int TOTAL = WIDTH + 4; // its place in a part
    __shared__ __align__(sizeof(float4)) float parts[WARPS][PART_FLOATS<WIDTH>];
    int row = blockIdx.x * blockDim.z + threadIdx.z, first_part = threadIdx.z * blockDim.y;
    bool exists = row < p.groups * p.rows;
    wait_for_earlier_kernels();
    if (exists) {
        running_part<WIDTH> part = attend_to_share<T, WIDTH>(p, row);
        float *own = parts[first_part + threadIdx.y];
#pragma unroll
        for (int i = 0; i < WIDTH / WARP; i++) own[i * WARP + threadIdx.x] = part.sums.at[i];
        if (threadIdx.x == 0) own[WIDTH] = part.peak, *(float4 *)&own[TOTAL] = {part.total};
    }
    __syncthreads();

    // Beside a huge peak, a log-sum-exp would lose the total. So parts are weighed by their peaks alone, and
    // the totals merge as one more column.
    auto merged = [&](int column) {
        return merge_parts<WIDTH, 2>(blockDim.y, column, [&](int i) { return parts[first_part + i]; });
    };
    int first = 4 * (threadIdx.y * WARP + threadIdx.x);
    if (!exists || first >= p.value_size) return;
    four_outputs total = merged(TOTAL);
    float by = total.values.x == 0 ? 0 : 1 / total.values.x;
    if (p.lse && first == 0) p.lse[row] = total.lse + logf(total.values.x);
    for (int column = first; column < p.value_size; column += 4 * WARP * blockDim.y) {
        float4 four = merged(column).values;
        float sums[] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (column + i < p.value_size) ((T *)p.out)[row * p.out_pitch + column + i] = sums[i] * by;
    }
}

template <typename T> static void run(const uw_job *job) {
    latent p = uw_latent_of(job);
    slot_sharing s = uw_share_slots(job, &p);
    unsigned rows = WARPS / s.sharers;
    auto kernel = s.width == NARROW_KEYS   ? mla_shared_slots<T, NARROW_KEYS>
                  : s.width == MIDDLE_KEYS ? mla_shared_slots<T, MIDDLE_KEYS>
                                           : mla_shared_slots<T, UW_LATENT_MOST_WIDTH>;
    launch(job, kernel, {ceil_div(p.groups * p.rows, rows), {WARP, (unsigned)s.sharers, rows}}, p);
}

void uw_attend_in_shares(const uw_job *job) { (job->dtype == UW_F16 ? run<f16> : run<bf16>)(job); }

RUNG(mla_shared_slots) = {
    .name = "shared_slots",
    .idea = "several warps share a row's slots, and load a few keys at once",
    .architectures = UW_ANY_GPU,
    .layouts = LATENT_LAYOUTS(0),
    .launch = {nullptr, nullptr, uw_attend_in_shares, uw_attend_in_shares},
};
