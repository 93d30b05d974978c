// Equal shares of a ragged batch. A tile is 64 rows of a group, and a step is a tile against 64 slots. The
// tiles of a group read the same keys, so a team of blocks takes a few side by side, and L2 serves all but
// the first. Those tiles are an item. The items' steps stand in one line, and each team takes as many as the
// next.
#pragma once

#include "slots.cuh"

#include "device/attention/parts.cuh"
#include "device/scan.cuh"

constexpr int BM = TILE_ROWS, BN = UW_LATENT_PAGE, VALUES = UW_LATENT_MOST_VALUES;
constexpr int LARGEST_TEAM = 4, LEAST_SHARE = 2;
constexpr int MERGE_STEPS = 8; // take about as long as storing a tile's parts and merging them

// An item that a team begins, and that `teams` share in all. It is 0 if the team leaves none unfinished.
struct cut_item {
    int item, teams;
};

struct sharing {
    int team_size, items_per_group;
    float *parts; // two tiles for each block: of an item that it joins, and of one that it begins and leaves
    cut_item *cuts;
};

enum piece_kind { JOINED, BEGUN, WHOLE };

DEVICE float *part_of(const sharing &s, int block, piece_kind kind, int row) {
    return s.parts + ((2 * block + kind) * BM + row) * PART_FLOATS<VALUES>;
}

struct tile {
    int group, first_row;
};

DEVICE tile tile_of(const sharing &s, int item, int member) {
    int group = (unsigned)item / s.items_per_group;
    return {group, ((item - group * s.items_per_group) * s.team_size + member) * BM};
}

// What its last row sees.
DEVICE int slots_of_item(const latent &p, const sharing &s, int item) {
    tile after = tile_of(s, item, s.team_size);
    return slots_seen(p, after.group, min(after.first_row, p.rows) - 1);
}

// Rows that see nothing still take a step, for their zeros.
DEVICE int steps_for(int slots) { return (unsigned)(max(slots, 1) + BN - 1) / BN; }

// A share that is nearly a whole number of average items is rounded up, so an even batch needs no merging.
DEVICE int64_t steps_per_team(int64_t steps, int items, int teams) {
    int64_t even = max(ceil_div(steps, teams), (int64_t)LEAST_SHARE), per_item = ceil_div(steps, items);
    int64_t whole = ceil_div(even, per_item) * per_item;
    return whole - even <= min(even / 2, (int64_t)MERGE_STEPS) ? whole : even;
}

struct share {
    int item, step; // where it starts
    int64_t steps;
};

// The whole block counts the batch's steps, a run of items for each thread. It ends with a barrier.
DEVICE void find_share(share *found, const latent &p, const sharing &s) {
    int items = p.groups * s.items_per_group, run = (items + blockDim.x - 1) / blockDim.x;
    int first = min((int)threadIdx.x * run, items), end = min(first + run, items),
        team = blockIdx.x / s.team_size;
    int64_t own = 0;
#pragma unroll 1
    for (int item = first; item < end; item++) own += steps_for(slots_of_item(p, s, item));
    if (threadIdx.x == 0) *found = {}, s.cuts[blockIdx.x] = {};
    prefix<int64_t> line = block_prefix_sum(own);

    int64_t size = steps_per_team(line.total, items, gridDim.x / s.team_size);
    int64_t from = team * size, to = from + size, at = line.before;
    if (at + own <= from) end = first;
#pragma unroll 1
    for (int item = first; item < end && at < to; item++) {
        int64_t next = at + steps_for(slots_of_item(p, s, item));
        if (at <= from && from < next) *found = {item, (int)(from - at), min(to, line.total) - from};
        if (at >= from && next > to) s.cuts[blockIdx.x] = {item, (int)ceil_div(next - from, size)};
        at = next;
    }
    __syncthreads();
}

constexpr int MERGED_ROWS = 4, MERGERS_PER_ROW = VALUES / 4;

// Merges the parts of the tile that each block began and left.
template <typename T>
static __global__ void __launch_bounds__(MERGED_ROWS *MERGERS_PER_ROW)
    mla_merge(latent p, sharing s, int blocks) {
    int block = blockIdx.x % blocks, row = blockIdx.x / blocks * MERGED_ROWS + threadIdx.x / MERGERS_PER_ROW;
    int column = threadIdx.x % MERGERS_PER_ROW * 4;
    wait_for_earlier_kernels();
    cut_item cut = s.cuts[block];
    if (cut.teams == 0) return;
    tile t = tile_of(s, cut.item, block % s.team_size);
    if (t.first_row + row >= p.rows || column >= p.value_size) return;
    four_outputs four = merge_parts<VALUES, 8>(cut.teams, column, [&](int i) {
        return part_of(s, block + i * s.team_size, i ? JOINED : BEGUN, row);
    });
    int64_t to = t.group * p.rows + t.first_row + row;
    float4 v = four.values;
    *(uint2 *)((T *)p.out + to * p.out_pitch + column) = {pack_pair<T>(v.x, v.y), pack_pair<T>(v.z, v.w)};
    if (p.lse && column == 0) p.lse[to] = four.lse;
}
