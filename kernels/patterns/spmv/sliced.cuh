// Sliced ELL with short indices, and the conversion to it.
//
// Each slice of 128 rows is an ELL of its own width. A column is stored as its distance from the slot's
// diagonal: column = row + diagonal + distance. A slice's distances take 4 bytes each, or 2, or none if all
// are zero. All ones marks padding. A lane's four rows are 32 apart, and share a chunk of each slot.
#pragma once

#include "convert.cuh"
#include "device/ptx/vote.cuh"

constexpr int ROWS_PER_LANE = 4, SLICE = WARP * ROWS_PER_LANE;

template <typename T> struct alignas(ROWS_PER_LANE * sizeof(T)) for_lane { T at[ROWS_PER_LANE]; };

struct sliced {
    int *starts;          // each slice's first slot
    int *distance_starts; // where its distances begin, in units of SLICE half words
    int *diagonals;       // for each slot
    for_lane<float> *values;
    uint16_t *distances;
    int rows, slices, slots;
};

template <typename Distance> DEVICE for_lane<Distance> *distances_of(const sliced &a, int start) {
    return (for_lane<Distance> *)(a.distances + (int64_t)start * SLICE) + threadIdx.x % WARP;
}

static __global__ void find_widths(sliced to, int *widest, csr a) {
    int64_t row = thread_in_grid();
    unsigned longest = ~warp_min(~(row < a.rows ? length_of(a, row) : 0));
    if (row >= a.rows || row % WARP != 0) return;
    atomicMax(&to.starts[row / SLICE], longest);
    atomicMax(widest, longest);
}

// What one lane has of one slot, as the caller gave it.
struct slot_share {
    int slice, number; // of the slot in its slice
    bool present[ROWS_PER_LANE];
    int diagonals[ROWS_PER_LANE];
    for_lane<float> values;
};

DEVICE slot_share read_slot(const sliced &to, const csr &a, int slot) {
    slot_share s = {owner_of({to.starts}, to.slices, slot)};
    s.number = slot - to.starts[s.slice];
#pragma unroll
    for (int r = 0; r < ROWS_PER_LANE; r++) {
        int row = s.slice * SLICE + r * WARP + threadIdx.x % WARP;
        s.present[r] = row < a.rows && s.number < length_of(a, row);
        if (!s.present[r]) continue;
        int64_t entry = index_at(a.offsets, row) + s.number;
        s.diagonals[r] = index_at(a.columns, entry) - row;
        s.values.at[r] = a.values[entry];
    }
    return s;
}

// A warp for each slot. Leaves the size of each slice's distances in `distance_starts`.
static __global__ void find_diagonals(sliced to, csr a) {
    int64_t slot = thread_in_grid() / WARP;
    if (slot >= to.slots) return;
    slot_share s = read_slot(to, a, slot);
    int least = INT32_MAX;
#pragma unroll
    for (int r = 0; r < ROWS_PER_LANE; r++)
        if (s.present[r]) least = min(least, s.diagonals[r]);
    least = warp_min(least ^ INT32_MIN) ^ INT32_MIN; // flipping the sign bit keeps the order
    unsigned furthest = 0;
#pragma unroll
    for (int r = 0; r < ROWS_PER_LANE; r++)
        furthest = max(furthest, s.present[r] ? (unsigned)s.diagonals[r] - least : 1);
    furthest = ~warp_min(~furthest);

    if (threadIdx.x % WARP != 0) return;
    int half_words = furthest == 0 ? 0 : furthest < UINT16_MAX ? 1 : 2;
    to.diagonals[slot] = least;
    atomicMax(&to.distance_starts[s.slice], half_words * (to.starts[s.slice + 1] - to.starts[s.slice]));
}

template <typename Distance>
DEVICE void store_distances(const sliced &to, const slot_share &s, int diagonal) {
    for_lane<Distance> distances;
#pragma unroll
    for (int r = 0; r < ROWS_PER_LANE; r++)
        distances.at[r] = s.present[r] ? (unsigned)s.diagonals[r] - diagonal : UINT32_MAX;
    distances_of<Distance>(to, to.distance_starts[s.slice])[(int64_t)s.number * WARP] = distances;
}

static __global__ void fill_slots(sliced to, csr a) {
    int64_t slot = thread_in_grid() / WARP;
    if (slot >= to.slots) return;
    slot_share s = read_slot(to, a, slot);
    to.values[thread_in_grid()] = s.values;
    int width = to.starts[s.slice + 1] - to.starts[s.slice];
    int size = to.distance_starts[s.slice + 1] - to.distance_starts[s.slice];
    if (size == width) store_distances<uint16_t>(to, s, to.diagonals[slot]);
    if (size > width) store_distances<uint32_t>(to, s, to.diagonals[slot]);
}

// Padding must stay modest, and no warp may have so much that the GPU would end up waiting for it.
static bool is_even_enough(const sliced &made, int widest, const csr &a, int sms) {
    constexpr double MOST_PLACES_PER_STEP = 1.5; // of the merge, whose steps cost more than a place here does
    constexpr int SHORT_ROW = 32, WARPS_TO_FILL_AN_SM = 8;
    return (double)made.slots * SLICE <= MOST_PLACES_PER_STEP * (a.entries + a.rows) &&
           widest <= SHORT_ROW + made.slots / (sms * WARPS_TO_FILL_AN_SM);
}

static sliced convert(uw_workshop *w, csr a) {
    int slices = ceil_div(a.rows, SLICE), *widest = borrow<int>(w, 1);
    sliced made = {.starts = keep<int>(w, slices + 1), .rows = (int)a.rows, .slices = slices};
    spread(w, a.rows, find_widths, made, widest, a);
    made.slots = uw_starts_from_lengths(w, made.starts, slices);
    int64_t places = (int64_t)made.slots * SLICE;
    limit_padding(w, a, places);
    if (!w->kept->forced && !is_even_enough(made, fetch(w, widest), a, w->job->gpu.sms))
        uw_decline(w, "its rows are uneven, or few and long");

    made.distance_starts = keep<int>(w, slices + 1);
    made.diagonals = keep<int>(w, made.slots);
    spread(w, places / ROWS_PER_LANE, find_diagonals, made, a);
    int64_t half_words = (int64_t)uw_starts_from_lengths(w, made.distance_starts, slices) * SLICE;
    made.values = keep<for_lane<float>>(w, places / ROWS_PER_LANE);
    made.distances = keep<uint16_t>(w, half_words);
    spread(w, places / ROWS_PER_LANE, fill_slots, made, a);
    return made;
}
