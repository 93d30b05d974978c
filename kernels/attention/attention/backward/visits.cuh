// The walk of a two-pass gradient on tensor cores: which tiles a block visits, and what its warps do at each.
#pragma once

#include "on_mma.cuh"
#include "two_passes.cuh"

constexpr int OWN_ROWS = 64;

struct visit {
    int head, first; // of the queries; and the first visited row
    coverage seen;   // NONE after the last
};

template <side OWN> DEVICE visit next_visit(const attention &a, const owned_tile &t, int rows, visit v) {
    span own = {t.first, min(t.first + OWN_ROWS, length_of(t.of, OWN)) - 1};
    span tiles = tiles_of(rows_to_visit<OWN>(a, t.of, own), rows);
    for (; v.head < t.first_query_head + t.query_heads; v.head++, v.first = -rows)
        for (v.first = max(v.first + rows, tiles.first * rows); v.first <= tiles.last * rows; v.first += rows)
            if ((v.seen = visit_coverage<OWN>(a, t.of, v.head, own, {v.first, v.first + rows - 1}))) return v;
    return {0, 0, NONE};
}

// Scales and masks the products of a warp's rows, which start at `own_row`.
template <typename T, side OWN, int TILES>
DEVICE void mask_scores(float (&s)[TILES][4], const attention &a, const sequence &of, int own_row, visit v) {
    int query = OWN == QUERIES ? own_row : v.first, key = OWN == KEYS ? own_row : v.first;
    scale_rows(s, {a.scale, a.scale});
    if (v.seen == ALL) return;
    apply_extras<T, OWN>(s, a, of, v.head, query, key);
    hide_outside_band<OWN>(s, a, of, query, key);
}

// Whether any of N visited queries may see few keys, with some of the block's among them.
template <int N>
DEVICE bool meets_few_keys(const attention &a, const few_key_table &table, const owned_tile &t, visit v) {
    if (!a.mask.data) return v.first <= first_rows(a, t.of).last;
    bool meets = false;
    for (int query = v.first; query < min(v.first + N, a.queries); query += RUN)
        meets |= run_sees(table, t.of.batch, v.head, query, {t.first, t.first + OWN_ROWS - 1});
    return meets;
}

// Writes a warp's rows of a gradient from `column` on, through 16 rows of shared memory.
template <side OWN, typename T, int TILES>
DEVICE void write_band(const float (&sums)[1][TILES][4], const head_rows<T> &to, int size, const attention &a,
                       const owned_tile &t, int band, int column, uint32_t staged) {
    if (OWN == QUERIES && !a.mask.data && is_among(t.first + band, first_rows(a, t.of))) return;
    T *first = row_in(to, t.of, OWN, t.head, t.first + band) + column;
    warp_store_rows<T>(sums, staged, length_of(t.of, OWN) - t.first - band, size - column,
                       [&](int row) { return first + row * to.row_stride; });
}

typedef void pass(const uw_job *job, const attention &a);

// Launches both, among the kernels that they need.
template <typename T> static void run_two_passes(const uw_job *given, pass of_keys, pass of_queries) {
    const uw_job job = uw_rescale_gradient(given);
    attention a = attention_of(&job, &job.tensors[Q]);
    launch_summaries<T>(&job, a);
    if (owned_tiles<KEYS>(a, OWN_ROWS)) of_keys(&job, a);
    if (owned_tiles<QUERIES>(a, OWN_ROWS)) of_queries(&job, a);
    if (a.mask.data) uw_refine_few_keys(&job, a.summary);
}

static inline size_t two_passes_bytes(const uw_job *job) {
    return uw_rescaled_bytes(job) + summaries_bytes(job);
}
