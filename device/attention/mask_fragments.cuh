// masked_score for the 16 rows of products that a warp holds after mma or wgmma. Each rule gets its own pass,
// so that a tile pays only for the rules that cut it, and the mask's loads are all in flight together.
// `query` and `key` are those of the warp's first product. ROWS is KEYS where the products are transposed.
#pragma once

#include "device/attention/mask.cuh"
#include "device/attention/softmax.cuh"
#include "device/ptx/load_if.cuh"

// A bit for each of a lane's scores in one row, set for those left of `column`.
DEVICE unsigned scores_left_of(int column) {
    int beyond = column - fragment_column(0, 0), count = (beyond >> 3) * 2 + min(beyond & 7, 2);
    return __funnelshift_lc(~0U, 0, max(count, 0));
}

// Those bits for both of a lane's rows and up to 128 columns, set where the band shows the score.
struct shown_scores {
    unsigned in_row[2];
};

template <side ROWS = QUERIES>
DEVICE shown_scores scores_in_band(const attention &a, const sequence &s, int query, int key) {
    shown_scores shown;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int row = (ROWS == QUERIES ? query : key) + fragment_row(2 * half),
            left = ROWS == QUERIES ? key : query;
        span seen = ROWS == QUERIES ? keys_in_band(a, s, {row, row}) : queries_in_band(a, s, {row, row});
        shown.in_row[half] = scores_left_of(seen.last + 1 - left) & ~scores_left_of(seen.first - left);
    }
    return shown;
}

// One instruction turns several bits into predicates, which makes this cheaper than comparing columns. The
// scores may start at a later tile than the bits do.
template <int TILES>
DEVICE void hide_others(float (&scores)[TILES][4], shown_scores shown, int first_tile = 0) {
    static_assert(2 * TILES <= 32, "one bit a score");
#pragma unroll
    for (int half = 0; half < 2; half++)
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            if (!(shown.in_row[half] & 1U << (2 * first_tile + i)))
                scores[i / 2][2 * half + i % 2] = -INFINITY;
}

template <side ROWS = QUERIES, int TILES>
DEVICE void hide_outside_band(float (&scores)[TILES][4], const attention &a, const sequence &s, int query,
                              int key) {
    hide_others(scores, scores_in_band<ROWS>(a, s, query, key));
}

// The pattern and the block mask. The loops are rolled, to keep the code small.
template <side ROWS = QUERIES, int TILES>
DEVICE void hide_invisible(float (&scores)[TILES][4], const attention &a, const sequence &s, int head,
                           int query, int key) {
    static_assert(4 * TILES <= 32, "one bit a score");
    span queries = {query, query + (ROWS == QUERIES ? 16 : 8 * TILES) - 1};
    span keys = {key, key + (ROWS == KEYS ? 16 : 8 * TILES) - 1};
    coverage by_pattern = pattern_covers(a, positions_of(s, queries), keys);
    coverage by_blocks = block_mask_covers(a, s, head, queries, keys);
    if (both(by_pattern, by_blocks) == ALL) return;
    auto query_of = [&](int tile, int i) {
        return query + (ROWS == QUERIES ? fragment_row(i) : fragment_column(tile, i));
    };
    auto key_of = [&](int tile, int i) {
        return key + (ROWS == KEYS ? fragment_row(i) : fragment_column(tile, i));
    };
    unsigned visible = 0;
    if (by_pattern == SOME && by_blocks == ALL) {
#pragma unroll 1
        for (int tile = TILES - 1; tile >= 0; tile--) {
#pragma unroll
            for (int i = 3; i >= 0; i--) {
                int position = query_of(tile, i) + s.shift, column = key_of(tile, i);
                visible = 2 * visible + (pattern_covers(a, {position, position}, {column, column}) != NONE);
            }
        }
    } else if (both(by_pattern, by_blocks) == SOME) {
#pragma unroll 1
        for (int i = 4 * TILES - 1; i >= 0; i--)
            visible = 2 * visible + is_visible(a, s, head, query_of(i / 4, i % 4), key_of(i / 4, i % 4));
    }
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++)
        if (!(visible >> i & 1)) scores[i / 4][i % 4] = -INFINITY;
}

// Past the ends of the mask it repeats the last row and column, so that no load needs a branch.
template <typename Element, side ROWS = QUERIES, int TILES>
DEVICE void add_mask(float (&scores)[TILES][4], const attention &a, const sequence &s, int head, int query,
                     int key) {
    int top = ROWS == QUERIES ? query : key, last_row = (ROWS == QUERIES ? s.queries : s.keys) - 1;
    int left = ROWS == QUERIES ? key : query, last_column = (ROWS == QUERIES ? s.keys : s.queries) - 1;
    int down = a.mask.strides[ROWS == QUERIES ? 2 : 3], across = a.mask.strides[ROWS == QUERIES ? 3 : 2];
    const Element *matrix = (const Element *)a.mask.data + offset_in(a.mask, s, head, 0, 0);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const Element *row = stepped(matrix, min(top + fragment_row(2 * half), last_row), down);
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++) {
            int column = min(left + fragment_column(i / 2, i % 2), last_column);
            float bias = bias_of(__ldg(stepped(row, column, across)));
            float &score = scores[i / 2][2 * half + i % 2];
            score = bias == -INFINITY ? bias : sizeof(Element) == 1 ? score : score + bias;
        }
    }
}

// The same for a mask of any dtype, or none. T is q's dtype.
template <typename T, side ROWS = QUERIES, int TILES>
DEVICE void apply_mask(float (&scores)[TILES][4], const attention &a, const sequence &s, int head, int query,
                       int key) {
    if (a.mask.data && a.mask.dtype == UW_BOOL)
        add_mask<uint8_t, ROWS>(scores, a, s, head, query, key);
    else if (a.mask.data && a.mask.dtype == UW_F32)
        add_mask<float, ROWS>(scores, a, s, head, query, key);
    else if (a.mask.data)
        add_mask<T, ROWS>(scores, a, s, head, query, key);
}

// The mask, the pattern and the block mask, on scaled scores. hide_outside_band must follow.
template <typename T, side ROWS = QUERIES, int TILES>
DEVICE void apply_extras(float (&scores)[TILES][4], const attention &a, const sequence &s, int head,
                         int query, int key) {
    apply_mask<T, ROWS>(scores, a, s, head, query, key);
    hide_invisible<ROWS>(scores, a, s, head, query, key);
}
