// The queries that read one head of one sequence's cache are its rows: token by token, and within a token the
// heads of the group. A tile is a run of them. Only the GPU knows how many tiles there are, so each warp
// counts the units of work in the batch for itself, and then looks up its own.
#pragma once

#include "batch.cuh"

#include "device/scan.cuh"

struct query_tile {
    paged_sequence of;
    int kv_head, first_row, rows;
};

DEVICE int rows_of(const paged_batch &b, paged_sequence s) { return s.tokens * b.group; }

template <int ROWS> DEVICE int tiles_in(const paged_batch &b, paged_sequence s) {
    return (unsigned)(rows_of(b, s) + ROWS - 1) / ROWS;
}

template <int ROWS>
DEVICE query_tile tile_at(const paged_batch &b, paged_sequence s, int kv_head, int number) {
    return {s, kv_head, number * ROWS, min(rows_of(b, s) - number * ROWS, ROWS)};
}

struct query_row {
    int token, head, keys; // it sees the first `keys`
};

// Rows past the tile's end stand for its last.
DEVICE query_row row_in(const paged_batch &b, const query_tile &tile, int row) {
    uint32_t token = tile.first_row + min(row, tile.rows - 1), in_group = divide(token, b.by_group);
    return {tile.of.first_token + (int)token, tile.kv_head * b.group + (int)in_group,
            keys_seen_by(tile.of, token)};
}

template <typename T> DEVICE T *row_of(const strided_rows &rows, query_row row) {
    return row_of<T>(rows, row.token, row.head);
}

DEVICE int sequences_per_lane(const paged_batch &b) { return (unsigned)(b.sequences + WARP - 1) / WARP; }

DEVICE int end_of_run(const paged_batch &b, int lane) {
    return min((lane + 1) * sequences_per_lane(b), b.sequences);
}

struct tally {
    int64_t units;
    unsigned fault;
};

// Each lane counts a run of sequences.
template <typename Count> DEVICE tally count_units(const paged_batch &b, Count units_of) {
    int lane = threadIdx.x % WARP;
    tally own = {};
#pragma unroll 1
    for (int number = lane * sequences_per_lane(b); number < end_of_run(b, lane); number++) {
        paged_sequence s = read_sequence(b, number);
        own = {own.units + units_of(s), max(own.fault, s.fault)};
    }
    return own;
}

// The units before each lane's run, and in all.
typedef prefix<int64_t> census;

DEVICE census take_census(tally own) { return warp_prefix<plus<int64_t>>(own.units, (int64_t)0); }

struct unit_place {
    paged_sequence of;
    int64_t within; // the sequence's units
};

// `unit` is under the census's total.
template <typename Count>
DEVICE unit_place find_unit(const paged_batch &b, const census &counted, Count units_of, int64_t unit) {
    int lane = __popc(__ballot_sync(ALL_LANES, counted.before <= unit)) - 1;
    unit -= __shfl_sync(ALL_LANES, counted.before, lane);
#pragma unroll 1
    for (int number = lane * sequences_per_lane(b);; number++) {
        paged_sequence s = read_sequence(b, number);
        int64_t units = units_of(s);
        if (unit < units || number + 1 >= end_of_run(b, lane)) return {s, unit};
        unit -= units;
    }
}

// Kernels are compiled for three widths, and take the least that holds a head.
static inline int width_for(const uw_job *job) {
    int64_t head_dim = job->tensors[K_CACHE].shape[DIM_AXIS];
    return head_dim <= 64 ? 64 : head_dim <= 128 ? 128 : 256;
}

#define FOR_WIDTH(function, T, job)                                                                          \
    (width_for(job) == 64 ? function<T, 64> : width_for(job) == 128 ? function<T, 128> : function<T, 256>)
#define FOR_DTYPE_AND_WIDTH(function, job)                                                                   \
    (job->dtype == UW_F16 ? FOR_WIDTH(function, f16, job) : FOR_WIDTH(function, bf16, job))

// The rung `mma`, for the sequences that have up to `most_rows`.
void uw_decode_from_pages(const uw_job *job, const paged_batch &b, int most_rows);
size_t uw_bytes_to_decode(const uw_job *job);
