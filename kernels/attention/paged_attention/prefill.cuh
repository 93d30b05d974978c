// What the two prefill rungs share. They take the sequences with many rows, and leave the rest to `mma`. A
// job is one tile of rows against the keys that it sees, or against one cut of them where tiles are too few
// to fill the GPU. Jobs go sequence by sequence, so that those which run together share keys in L2, and from
// the last tile, which sees most.
#pragma once

#include "gather.cuh"

constexpr int MOST_DECODE_ROWS = 32, MOST_CUTS = 16;
constexpr int KEYS_WORTH_A_CUT = 512;

struct cutting {
    int most;     // cuts of a sequence's keys
    float *parts; // `most` for each row of q
};

struct prefill_job {
    query_tile tile;
    int first_key, end_key;
    int cut; // or -1 if the keys are not cut
};

DEVICE int cuts_of(const paged_batch &b, const cutting &cuts, paged_sequence s) {
    return rows_of(b, s) <= MOST_DECODE_ROWS ? 0 : max(min(s.keys / KEYS_WORTH_A_CUT, cuts.most), 1);
}

template <int BM> DEVICE auto job_counter(const paged_batch &b, const cutting &cuts) {
    return [&](paged_sequence s) { return (int64_t)(tiles_in<BM>(b, s) * b.kv_heads * cuts_of(b, cuts, s)); };
}

template <int BM, int BN>
DEVICE prefill_job job_at(const paged_batch &b, const cutting &cuts, const census &counted, int64_t number) {
    unit_place place = find_unit(b, counted, job_counter<BM>(b, cuts), number);
    unsigned count = cuts_of(b, cuts, place.of), item = (unsigned)place.within / count,
             rank = item / b.kv_heads;
    int cut = place.within - item * count;
    query_tile tile =
        tile_at<BM>(b, place.of, item - rank * b.kv_heads, tiles_in<BM>(b, place.of) - 1 - rank);
    int keys = max(row_in(b, tile, BM).keys, 0), steps = (keys + BN - 1) / BN;
    return {tile, int(steps * cut / count * BN), min(int(steps * (cut + 1) / count * BN), keys),
            count > 1 ? cut : -1};
}

template <int D> DEVICE float *part_of(const paged_batch &b, const cutting &cuts, query_row row, int cut) {
    return cuts.parts + ((row.token * b.kv_heads * b.group + row.head) * cuts.most + cut) * PART_FLOATS<D>;
}

// seen_from_band, as far as the job's cut goes.
DEVICE keys_seen seen_in_job(const paged_batch &b, const prefill_job &job, int first_row) {
    keys_seen seen = seen_from_band(b, job.tile, first_row);
    return {min(seen.at[0], job.end_key), min(seen.at[1], job.end_key)};
}

// Steps that end within this many keys need no mask.
DEVICE int keys_all_see(const paged_batch &b, const prefill_job &job) {
    return min(row_in(b, job.tile, 0).keys, job.end_key);
}

// Four lanes store a row. Neighbours trade pairs first, so that together they write whole sectors.
template <typename T, int TILES>
DEVICE void store_row(const float (&outputs)[TILES][4], int half, float normaliser, T *row, int width) {
    bool is_odd = threadIdx.x % 2;
#pragma unroll
    for (int n = 0; n < TILES; n += 2) {
        uint32_t pairs[2];
#pragma unroll
        for (int i = 0; i < 2; i++)
            pairs[i] = pack_pair<T>(outputs[n + i][2 * half] * normaliser,
                                    outputs[n + i][2 * half + 1] * normaliser);
        uint32_t got = __shfl_xor_sync(ALL_LANES, is_odd ? pairs[0] : pairs[1], 1);
        int column = 8 * (n + is_odd) + threadIdx.x % 4 / 2 * 4;
        if (column < width)
            __stwb((uint2 *)(row + column), is_odd ? uint2{got, pairs[1]} : uint2{pairs[0], got});
    }
}

// Stores a warp's 16 rows from `first_row`.
template <typename T, int TILES>
DEVICE void store_band(const float (&outputs)[TILES][4], const softmax_result &result, const paged_batch &b,
                       const cutting &cuts, const prefill_job &job, int first_row) {
    int rows = job.tile.rows - first_row;
    auto row_at = [&](int row) { return row_in(b, job.tile, first_row + row); };
    if (job.cut >= 0)
        return store_band_as_parts<8 * TILES>(outputs, result, rows, [&](int row) {
            return part_of<8 * TILES>(b, cuts, row_at(row), job.cut);
        });
#pragma unroll
    for (int half = 0; half < 2; half++) {
        query_row row = row_at(fragment_row(2 * half));
        bool is_inside = fragment_row(2 * half) < rows;
        store_row(outputs, half, result.normaliser.at[half], row_of<T>(b.out, row),
                  is_inside ? b.head_dim : 0);
        if (is_inside && threadIdx.x % 4 == 0) store_lse(b, row.token, row.head, result.lse[half]);
    }
}

// The host's side, in prefill.cu.
typedef void (*prefill_launcher)(const uw_job *job, const paged_batch &b, const cutting &cuts);
void uw_prefill_from_pages(const uw_job *job, prefill_launcher launch_jobs);
size_t uw_bytes_to_prefill(const uw_job *job);
const char *uw_objection_to_prefill(const uw_job *job);

// No batch of these sizes has more jobs.
static inline int64_t most_jobs(const paged_batch &b, const cutting &cuts, int tile_rows) {
    int rows = b.tokens * b.group;
    return (int64_t)(rows / tile_rows + min(b.sequences, rows / (MOST_DECODE_ROWS + 1))) * b.kv_heads *
           cuts.most;
}
