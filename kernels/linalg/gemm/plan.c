/* A plan's time is its start, the slowest of three things that overlap (the SMs, L2 and memory), and its
 * ending. The constants are an H100's, in microseconds and in bytes per microsecond. */
#include "plan.h"

#include "core/op.h"
#include "gemm.h"

#include <math.h>

#define MEMORY_RATE 2.9e6
#define L2_RATE 5.5e6
#define SM_RATE 9e4         /* from L2 into one SM */
#define PRODUCT_RATE 3.15e6 /* one SM's multiply-adds */

enum { STEP = 64, ELEMENT_BYTES = 2, MOST_IN_CLUSTER = 8, PREFETCHED_STEPS = 2 };

typedef struct {
    int rows, columns, stages;
} tile;

#define LISTED(...) {__VA_ARGS__},
static const tile overlapped_tiles[] = {OVERLAPPED_TILES(LISTED)}, split_k_tiles[] = {SPLIT_K_TILES(LISTED)},
                  ragged_tiles[] = {{64, 64, 6}};

typedef struct {
    double m, n, steps, members, sms;
    double memory_time; /* to read and write everything once */
} sizes;

static double bytes_of(const uw_tensor *tensor) { return (double)uw_count(tensor) * ELEMENT_BYTES; }

static sizes sizes_of(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    int last = t[D].rank - 1;
    double m = (double)t[D].shape[last - 1], n = (double)t[D].shape[last];
    return (sizes){m,
                   n,
                   ceil((double)t[A].shape[last] / STEP),
                   (double)uw_count(&t[D]) / (m * n),
                   job->gpu.sms,
                   (bytes_of(&t[A]) + bytes_of(&t[B]) + bytes_of(&t[D])) / MEMORY_RATE};
}

/* An operand that TMA cannot read is first copied by a kernel of its own. */
static double packing_time(const uw_job *job) {
    double time = 0;
    for (int t = A; t <= B; t++)
        if (!uw_has_layout(&job->tensors[t], UW_MATRIX | UW_ALIGNED))
            time += 1.8 + 1.5 * bytes_of(&job->tensors[t]) / MEMORY_RATE;
    return time;
}

static double step_time(tile t) {
    return fmax(t.rows * t.columns * STEP / PRODUCT_RATE,
                (t.rows + t.columns) * STEP * ELEMENT_BYTES / SM_RATE);
}

static double l2_time(sizes s, double blocks, double rows, double columns) {
    return blocks * s.steps * (fmin(rows, s.m) + fmin(columns, s.n)) * STEP * ELEMENT_BYTES / L2_RATE;
}

static double overlapped_time(sizes s, tile t, bool shares_a) {
    int rows = t.rows * (shares_a ? 1 : 2), columns = t.columns * (shares_a ? 2 : 1);
    double pairs = ceil(s.m / rows) * ceil(s.n / columns) * s.members;
    double on_sms = ceil(pairs / floor(s.sms / 2)) * (s.steps * step_time(t) + 0.2);
    return 2.2 + fmax(fmax(on_sms, l2_time(s, pairs, rows, columns)), s.memory_time) +
           t.rows * t.columns / 2e4;
}

static double split_time(sizes s, tile t, int cluster, int parts, bool by_hand) {
    double tiles = ceil(s.m / t.rows) * ceil(s.n / t.columns) * s.members;
    double ending = fmin(t.rows, s.m) * t.columns / 1e4 / sqrt(cluster);
    double on_sms = ceil(tiles * cluster * parts / s.sms) *
                    (ceil(s.steps / (cluster * parts)) * (by_hand ? 0.3 : step_time(t)) + ending);
    double adding = parts > 1 ? 1.8 + 2 * parts * s.members * s.m * s.n * sizeof(float) / MEMORY_RATE : 0;
    return 2 + (cluster > 1 ? 0.7 : 0) + adding +
           fmax(fmax(on_sms, l2_time(s, tiles, t.rows, t.columns)), s.memory_time);
}

static void keep_faster(gemm_plan *best, gemm_plan plan) {
    if (plan.microseconds < best->microseconds) *best = plan;
}

static void try_splits(gemm_plan *best, sizes s, const tile *tiles, int count, bool by_hand) {
    for (int i = 0; i < count; i++) {
        double tile_count = ceil(s.m / tiles[i].rows) * ceil(s.n / tiles[i].columns) * s.members;
        int most_slices = (int)fmax(fmin(s.sms / tile_count, s.steps), 1);
        for (int cluster = 1; cluster <= MOST_IN_CLUSTER && cluster <= most_slices; cluster *= 2) {
            int parts[] = {1, most_slices / cluster};
            for (int j = 0; j < 1 + (parts[1] > 1); j++)
                keep_faster(best, (gemm_plan){i, false, cluster, parts[j], PREFETCHED_STEPS,
                                              split_time(s, tiles[i], cluster, parts[j], by_hand)});
        }
    }
}

gemm_plan uw_gemm_plan(const uw_job *job, top_rung rung) {
    sizes s = sizes_of(job);
    gemm_plan best = {.microseconds = INFINITY};
    for (int i = 0; rung == OVERLAPPED && i < UW_LENGTH(overlapped_tiles); i++)
        for (int shares_a = 0; shares_a < 2; shares_a++)
            keep_faster(&best, (gemm_plan){i, shares_a, 1, 1, PREFETCHED_STEPS,
                                           overlapped_time(s, overlapped_tiles[i], shares_a)});
    if (rung == SPLIT_K) try_splits(&best, s, split_k_tiles, UW_LENGTH(split_k_tiles), false);
    if (rung == RAGGED) try_splits(&best, s, ragged_tiles, UW_LENGTH(ragged_tiles), true);
    if (rung != RAGGED) best.microseconds += packing_time(job);
    return best;
}

size_t uw_gemm_scratch_bytes(const uw_job *job, gemm_plan plan) {
    sizes s = sizes_of(job);
    double padded_row = ceil(s.n * sizeof(float) / UW_CHUNK_BYTES) * UW_CHUNK_BYTES;
    return plan.parts > 1 ? (size_t)(plan.parts * s.members * s.m * padded_row) : 0;
}
