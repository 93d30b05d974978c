// A gradient in two passes. In each, a block owns a tile of one side and visits the other side, so every
// output is summed in one place and in one order. The price is that both passes work out s and dp: seven
// products where five would do.
#pragma once

#include "../order.cuh"
#include "gradient.cuh"

template <side OWN> constexpr side OTHER = OWN == QUERIES ? KEYS : QUERIES;

// The rows that a block owns. Keys are visited by every query head of their group.
struct owned_tile {
    sequence of;
    int head, first;
    int first_query_head, query_heads;
};

template <side OWN> static int64_t owned_tiles(const attention &a, int rows) {
    return heads_of(a, OWN) * tiles_per_head(a, OWN, rows);
}

template <side OWN> DEVICE owned_tile owned_tile_of(const attention &a, int rows, unsigned number) {
    head_tile t = tile_of_block(a, OWN, rows, heads_of(a, OWN), number);
    return {t.of, t.head, t.first, OWN == QUERIES ? t.head : t.head * a.group, OWN == QUERIES ? 1 : a.group};
}

// The passes need nothing from each other, so the queries' fills the SMs that the keys' leaves idle. It can
// start only once the keys' has waited for the kernels before, if there are any keys.
template <side OWN> DEVICE void begin_pass(const attention &a) {
    if (OWN == KEYS || a.keys == 0) wait_for_earlier_kernels();
}

// The next kernel will wait for the second pass alone, so that must not end before the first.
template <side OWN> DEVICE void end_pass() {
    if (OWN == QUERIES && blockIdx.x == gridDim.x - 1) wait_for_earlier_writes();
}

template <side OWN> DEVICE span rows_to_visit(const attention &a, const sequence &s, span own) {
    own.last = min(own.last, length_of(s, OWN) - 1);
    return OWN == QUERIES ? keys_in_band(a, s, own) : queries_in_band(a, s, own);
}

template <side OWN> DEVICE int visited_head(const attention &a, int query_head) {
    return OWN == QUERIES ? query_head / a.group : query_head;
}

template <side OWN>
DEVICE coverage visit_coverage(const attention &a, const sequence &s, int query_head, span own, span other) {
    return tile_coverage(a, s, query_head, OWN == QUERIES ? own : other, OWN == QUERIES ? other : own);
}

// p from a masked score, and ds from p. A hidden score gives zeros, whatever the rest holds. Its p is -0,
// unlike one that underflowed.
DEVICE float weight_of(float score, float lse) {
    return score == -INFINITY ? -0.0F : fast_exp2((score - lse) * LOG2_E);
}
DEVICE float slope_of(float p, float dp, float delta) {
    return __float_as_uint(p) == __float_as_uint(-0.0F) ? 0 : p * (dp - delta);
}

DEVICE void weigh(float &score, float &dp, query_totals totals) {
    score = weight_of(score, totals.lse);
    dp = slope_of(score, dp, totals.delta);
}
