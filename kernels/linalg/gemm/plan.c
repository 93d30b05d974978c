/* A plan's time is its start, its ending, and between them things that overlap: the SMs' steps, L2 and
 * memory. The constants are in microseconds, or ratios. Most are a least-squares fit to the times of the
 * likely plans at over a thousand random shapes on an H100, so they serve to rank plans and are not facts
 * about the chip. */
#include "plan.h"

#include "core/op.h"
#include "gemm.h"

#include <math.h>
#include <string.h>
#include <upwarp/linalg.h>

/* What a step waits for. A row is the 128 bytes that a step takes of one row of a or column of b. */
#define PRODUCTS 2.4e-7     /* each multiply-add of a tile */
#define NARROWEST 92.0      /* a narrower wgmma takes as long */
#define RECEIVING 8.3e-4    /* each row that lands in an SM */
#define REQUESTING 9.7e-4   /* each row that an SM asks for */
#define STRADDLING 1.2      /* times as much, if the row lies in two cache lines */
#define SPLINTERING 1.5     /* times as much, if it also starts in the middle of a sector */
#define ZEROING 0.86        /* more, for a row that lies past the end of K */
#define CROSSWISE 0.06      /* more, for a patch that lies the slower way */
#define LATENCY 0.72        /* of a load */
#define SHIFTING 0.38       /* a 64x64 step of `ragged`, for all the SM's producers */
#define SHIFTING_ALONE 0.62 /* the same for one of them */

/* What all the SMs share. */
#define L2_ROW 2.6e-5
#define L2_DISCOUNT 0.9 /* off the cost of a row, so that whole lines come almost free */
#define READING 3.2e-7  /* each byte of memory */
#define WRITING 3.8e-7
#define HEATING 1.1e-9   /* each multiply-add, at the power limit */
#define HEATING_ROW 1e-7 /* each row from L2 */

/* Starts and endings. */
#define START 1.9
#define SPLIT_START 1.9
#define RAGGED_START 2.6
#define NEXT_WAVE 2.0  /* for blocks that do not persist */
#define NEXT_TILE 0.16 /* for those that do */
#define SHARING 0.05   /* each block that shares loads */
#define SENDING 4.3e-5 /* each output in an aligned row */
#define SENDING_ODD 2.8e-5
#define SENDING_ODD_START 1.2
#define RECTIFYING 3.5e-5 /* each output, for ReLU */
#define ACTIVATING 1.1e-4 /* for the others */
#define FINISHING 2.9e-5  /* each output that `add_up_slices` stores */
#define LAYING_OUT 7.0e-5 /* each sum that it puts in shared memory */
#define GATHERING 2.8e-5  /* each sum that it reads from a cluster */
#define MEETING 0.77      /* of a cluster */
#define ADDING_START 0.30
#define ADDING_PART 0.20
#define ADDING 2.1e-6 /* each sum of each part */
#define PACKING_START 1.6
#define SECOND_PACKING_START 0.7
#define PACKING 5.9e-7 /* each byte */

/* See `overlap`. */
#define STEP_FRICTION 0.092
#define FRICTION 0.43

enum { STEP = 64, ELEMENT_BYTES = 2, SECTOR = 16, TALL = 768 };

typedef struct {
    int rows, columns, stages;
} tile;

#define LISTED(...) {__VA_ARGS__},
static const tile overlapped_tiles[] = {OVERLAPPED_TILES(LISTED)}, split_k_tiles[] = {SPLIT_K_TILES(LISTED)},
                  ragged_tiles[] = {RAGGED_TILES(LISTED)};

/* Only doubles, so that there is no padding to compare. */
typedef struct {
    double outer, bytes;
    double is_along_k, is_packed;
    double row_cost; /* beside that of a row in one cache line */
} side;

typedef struct {
    side a, b;
    double steps, members, sms, has_odd_rows;
    double activating; /* each output */
} sizes;

static side side_of(const uw_tensor *operand, int outer_axis, int k_axis) {
    int64_t outer_stride = operand->strides[outer_axis], k_stride = operand->strides[k_axis];
    bool is_packed = !uw_has_layout(operand, UW_MATRIX | UW_ALIGNED);
    int64_t pitch = outer_stride > k_stride ? outer_stride : k_stride;
    double cost = is_packed || pitch % STEP == 0 ? 1 : pitch % SECTOR == 0 ? STRADDLING : SPLINTERING;
    double depth = (double)operand->shape[k_axis], share_of_zeros = 1 - depth / (ceil(depth / STEP) * STEP);
    return (side){(double)operand->shape[outer_axis], (double)uw_count(operand) * ELEMENT_BYTES,
                  k_stride <= outer_stride, is_packed, cost + ZEROING * share_of_zeros};
}

static sizes sizes_of(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    int last = t[D].rank - 1;
    side a = side_of(&t[A], last - 1, last), b = side_of(&t[B], last, last - 1);
    int activation = (int)job->options[ACTIVATION];
    return (sizes){a,
                   b,
                   ceil((double)t[A].shape[last] / STEP),
                   (double)uw_count(&t[D]) / (a.outer * b.outer),
                   job->gpu.sms,
                   t[D].shape[last] * ELEMENT_BYTES % UW_CHUNK_BYTES != 0,
                   activation == UW_FUSED_NONE   ? 0
                   : activation == UW_FUSED_RELU ? RECTIFYING
                                                 : ACTIVATING};
}

/* Nothing overlaps perfectly. */
static double overlap(double one, double other, double friction) {
    double longer = fmax(one, other), shorter = fmin(one, other);
    return longer + friction * shorter * shorter / longer;
}

static double together(double one, double other) { return overlap(one, other, FRICTION); }

static double rows_loaded(side of, int width) {
    double rows = fmin(width, of.outer);
    return of.is_along_k != 0 ? rows : ceil(rows / STEP) * STEP;
}

static double count_patches(const sizes *s, tile t, int high, int wide) {
    return ceil(s->a.outer / (high * t.rows)) * ceil(s->b.outer / (wide * t.columns)) * s->members;
}

/* A cluster lies within one group of SMs, and clusters of over two leave some of each group empty. */
static double clusters_that_fit(const sizes *s, int blocks) {
    const double group = 16;
    return floor(blocks > 2 ? s->sms * 10 / 11 / group * floor(group / blocks) : s->sms / blocks);
}

static double step_time(const sizes *s, tile t, gemm_plan plan) {
    double of_a = rows_loaded(s->a, t.rows), of_b = rows_loaded(s->b, t.columns);
    double requesting = REQUESTING * (of_a * s->a.row_cost / plan.wide + of_b * s->b.row_cost / plan.high);
    double loading = together(fmax(requesting, RECEIVING * (of_a + of_b)), LATENCY / (t.stages - 1));
    /* Measured: a tall product prefers wide patches, and a low one high patches. */
    if (s->a.outer >= TALL ? plan.high > plan.wide : plan.wide > plan.high) loading *= 1 + CROSSWISE;
    return overlap(PRODUCTS * t.rows * fmax(t.columns, NARROWEST) * STEP, loading, STEP_FRICTION);
}

static double shared_time(const sizes *s, tile t, gemm_plan plan) {
    double outputs = s->members * s->a.outer * s->b.outer;
    double of_a = s->a.outer * ceil(s->b.outer / (plan.wide * t.columns)) * s->members * s->steps;
    double of_b = s->b.outer * ceil(s->a.outer / (plan.high * t.rows)) * s->members * s->steps;
    double in_l2 = L2_ROW * (of_a * (s->a.row_cost - L2_DISCOUNT) + of_b * (s->b.row_cost - L2_DISCOUNT));
    double memory = READING * (s->a.bytes + s->b.bytes) + WRITING * outputs * ELEMENT_BYTES;
    double products = count_patches(s, t, 1, 1) * t.rows * t.columns * s->steps * STEP;
    return together(together(in_l2, memory), HEATING * products + HEATING_ROW * (of_a + of_b));
}

static double adding_time(const sizes *s, int parts) {
    if (parts == 1) return 0;
    return ADDING_START + parts * (ADDING_PART + ADDING * s->members * s->a.outer * s->b.outer);
}

static double packing_time(side a, side b) {
    double start =
        fmax(a.is_packed, b.is_packed) * PACKING_START + a.is_packed * b.is_packed * SECOND_PACKING_START;
    return start + PACKING * (a.is_packed * a.bytes + b.is_packed * b.bytes);
}

static double overlapped_time(const sizes *s, tile t, gemm_plan plan) {
    int blocks = plan.high * plan.wide;
    double waves =
        ceil(count_patches(s, t, plan.high, plan.wide) * plan.parts / clusters_that_fit(s, blocks));
    double multiplying = ceil(s->steps / plan.parts) * step_time(s, t, plan),
           outputs = t.rows * ceil(t.columns / (double)STEP) * STEP;
    double sending = s->has_odd_rows != 0 && plan.parts == 1 ? SENDING_ODD_START + SENDING_ODD * outputs
                                                             : SENDING * outputs;
    double activating = plan.parts == 1 ? s->activating * outputs : 0;
    bool takes_turns = t.rows == PING_PONG_SIDE && t.columns == PING_PONG_SIDE;
    double later_tile = takes_turns ? together(multiplying, sending + activating)
                                    : together(multiplying, sending) + activating;
    double on_sms = multiplying + (waves - 1) * (later_tile + NEXT_TILE);
    return START + SHARING * blocks + together(on_sms, shared_time(s, t, plan)) + activating + sending;
}

/* Only the shortest rings leave room for more blocks. */
static int blocks_per_sm(tile t) { return t.stages <= 2 ? 4 / t.stages : 1; }

static double ragged_step_time(tile t, double neighbours) {
    double boxes = t.rows / (double)STEP, teams = fmax(floor(t.stages / 2.0), 1);
    return together(SHIFTING * boxes * neighbours, SHIFTING_ALONE / teams);
}

static double split_time(const sizes *s, tile t, gemm_plan plan, bool is_ragged) {
    double per_sm = count_patches(s, t, 1, 1) * plan.parts / clusters_that_fit(s, plan.cluster);
    double waves = ceil(per_sm / blocks_per_sm(t)), neighbours = fmin(ceil(per_sm), blocks_per_sm(t));
    double step = is_ragged ? ragged_step_time(t, neighbours) : step_time(s, t, plan);
    double outputs = fmin(t.rows, s->a.outer) * t.columns * neighbours;
    double ending = LAYING_OUT * t.rows * t.columns + (FINISHING + s->activating) * outputs / plan.cluster +
                    (plan.cluster > 1 ? MEETING + GATHERING * outputs : 0);
    double on_sms =
        waves * ceil(s->steps / (plan.cluster * plan.parts)) * step + (waves - 1) * (NEXT_WAVE + ending);
    return (is_ragged ? RAGGED_START : SPLIT_START) + together(on_sms, shared_time(s, t, plan)) + ending;
}

static double time_of(const sizes *s, top_rung rung, tile t, gemm_plan plan) {
    double time = rung == OVERLAPPED ? overlapped_time(s, t, plan) : split_time(s, t, plan, rung == RAGGED);
    return time + adding_time(s, plan.parts) + (rung == RAGGED ? 0 : packing_time(s->a, s->b));
}

static void consider(gemm_plan *best, const sizes *s, top_rung rung, tile t, gemm_plan plan) {
    plan.microseconds = time_of(s, rung, t, plan);
    if (plan.microseconds < best->microseconds) *best = plan;
}

static void try_patches(gemm_plan *best, const sizes *s, tile t, int number) {
    static const int patches[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}};
    /* With rows in whole cache lines, `split_k` does as well without sharing its loads. */
    bool has_costly_rows = fmax(s->a.row_cost, s->b.row_cost) >= STRADDLING;
    for (int i = 0; i < UW_LENGTH(patches); i++) {
        int high = patches[i][0], wide = patches[i][1];
        bool is_too_large = (high - 1) * t.rows >= s->a.outer || (wide - 1) * t.columns >= s->b.outer;
        /* A share of a tile is whole groups of 8 swizzled rows. */
        if (is_too_large || t.columns % (8 * high) != 0) continue;
        double room = clusters_that_fit(s, high * wide) / count_patches(s, t, high, wide);
        bool wastes_loads = high * wide == 1 && t.rows < s->a.outer && t.columns < s->b.outer;
        if (room == 0 || wastes_loads) continue;
        int parts = (int)fmin(room, s->steps / 3);
        consider(best, s, OVERLAPPED, t, (gemm_plan){number, high, wide, 1, 1});
        if (parts > 1 && high * wide > 1 && has_costly_rows)
            consider(best, s, OVERLAPPED, t, (gemm_plan){number, high, wide, 1, parts});
    }
}

static void try_splits(gemm_plan *best, const sizes *s, top_rung rung, tile t, int number) {
    static const int clusters[] = {1, 2, 3, 4, 6, 8};
    double tiles = count_patches(s, t, 1, 1);
    for (int i = 0; i < UW_LENGTH(clusters) && clusters[i] <= s->steps; i++) {
        int cluster = clusters[i];
        double room = clusters_that_fit(s, cluster) * blocks_per_sm(t) / tiles;
        if (cluster > 1 && room < 0.5) return;
        int parts = (int)fmin(room, s->steps / 2 / cluster);
        if (cluster == 1 && room > 0.3 && parts < 2 && s->steps > 30) parts = 3; /* evens out a few waves */
        consider(best, s, rung, t, (gemm_plan){number, 1, 1, cluster, 1});
        if (parts > 1 && (cluster == 1 || tiles <= 2))
            consider(best, s, rung, t, (gemm_plan){number, 1, 1, cluster, parts});
    }
}

static gemm_plan fastest_plan(const sizes *s, top_rung rung) {
    gemm_plan best = {0, 1, 1, 1, 1, INFINITY};
    for (int i = 0; rung == OVERLAPPED && i < UW_LENGTH(overlapped_tiles); i++)
        try_patches(&best, s, overlapped_tiles[i], i);
    for (int i = 0; rung == SPLIT_K && i < UW_LENGTH(split_k_tiles); i++)
        try_splits(&best, s, rung, split_k_tiles[i], i);
    for (int i = 0; rung == RAGGED && i < UW_LENGTH(ragged_tiles); i++)
        if (ragged_tiles[i].stages > 1 || s->steps == 1) try_splits(&best, s, rung, ragged_tiles[i], i);
    return best;
}

/* A call asks several times, and a program repeats its shapes, so each thread remembers some answers. */
gemm_plan uw_gemm_plan(const uw_job *job, top_rung rung) {
    enum { SLOTS = 31, RUNGS = RAGGED + 1 };
    static _Thread_local struct {
        sizes asked;
        gemm_plan plan;
    } known[SLOTS][RUNGS];
    sizes s = sizes_of(job);
    /* A call that packs asks both before and after. */
    unsigned slot =
        (uint64_t)(s.a.outer + 3 * s.b.outer + 7 * s.steps + s.a.is_packed + s.b.is_packed) % SLOTS;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is wanted */
    if (memcmp(&known[slot][rung].asked, &s, sizeof s) != 0) {
        known[slot][rung].asked = s;
        known[slot][rung].plan = fastest_plan(&s, rung);
    }
    return known[slot][rung].plan;
}

size_t uw_gemm_scratch_bytes(const uw_job *job, gemm_plan plan) {
    sizes s = sizes_of(job);
    double padded_row = ceil(s.b.outer * sizeof(float) / UW_CHUNK_BYTES) * UW_CHUNK_BYTES;
    return plan.parts > 1 ? (size_t)(plan.parts * s.members * s.a.outer * padded_row) : 0;
}
