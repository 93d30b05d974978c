// Every tile of keys read and wrote every query's sums, and a head had only one block. FlashAttention-2 swaps
// the loops: a block owns a tile of queries, keeps their sums in registers, and passes the keys by them. Both
// products are now a GEMM's register tiles. A thread owns TM queries, and a sixteenth of their keys and
// columns.
#include "device/ptx/math.cuh"
#include "operands.cuh"
#include "register_tiles.cuh"

#include <float.h>

// The band alone is two comparisons. Other rules go through the thread's own places in a tile, which a loop
// can index and registers cannot be.
template <typename T>
DEVICE void mask_scores(float (&scores)[TM][TN], tile &spare, const attention &a, const query_tile &t,
                        int key) {
    if (!has_extras(a)) {
#pragma unroll
        for (int i = 0; i < TM; i++) {
            int query = t.queries.first + my_row(i);
            span seen = keys_in_band(a, t.s, {query, query});
            for (int j = 0; j < TN; j++)
                scores[i][j] = is_among(key + my_key(j), seen) ? scores[i][j] * a.scale : -INFINITY;
        }
        return;
    }
    for (int n = 0; n < TM * TN; n++) spare[my_row(n / TN)][my_key(n % TN)] = scores[n / TN][n % TN];
#pragma unroll 1
    for (int n = 0; n < TM * TN; n++) {
        int row = my_row(n / TN), column = my_key(n % TN);
        float &score = spare[row][column];
        score =
            row < t.rows ? masked_score<T>(a, t.s, t.head, t.queries.first + row, key + column, score) : 0;
    }
    for (int n = 0; n < TM * TN; n++) scores[n / TN][n % TN] = spare[my_row(n / TN)][my_key(n % TN)];
}

// One query's state. The sum is this thread's share.
struct running {
    float peak = -FLT_MAX, sum = 0;
};

// Turns scores into weights, and returns what the outputs so far must be multiplied by.
DEVICE float update_row(running &row, float (&scores)[TN]) {
    float peak = row.peak;
    for (float score : scores) peak = fmaxf(peak, score);
    peak = row_reduce<larger>(peak);
    float shrink = fast_exp2((row.peak - peak) * LOG2_E);
    row = {peak, row.sum * shrink};
    for (float &score : scores) row.sum += score = fast_exp2((score - peak) * LOG2_E);
    return shrink;
}

template <typename T, int SLICES>
__global__ void __launch_bounds__(THREADS, SLICES == 1 ? blocks_that_fit(THREADS, 3) : 2)
    attention_registers(const __grid_constant__ attention a, const __grid_constant__ operands<T> x,
                        int parts) {
    __shared__ __align__(16) tile left, right; // queries and keys, and then weights and values
    wait_for_earlier_kernels();
    check_offsets(a);
    query_tile t = query_tile_of(a, TILE, blockIdx.x / parts);
    if (t.rows <= 0) return;
    head_matrices<T> m = matrices_of(a, x, t.s, t.head);
    int first_column = blockIdx.x % parts * SLICES * TILE, columns = a.value_size - first_column;
    window<const T> queries = {m.q + t.queries.first * x.q.row_stride, x.q.row_stride, t.rows, a.size};
    float outputs[SLICES][TM][TN] = {};
    running rows[TM];

    span tiles = tiles_of(keys_in_band(a, t.s, t.queries), TILE);
    for (int key = tiles.first * TILE; key <= tiles.last * TILE; key += TILE) {
        coverage seen = tile_coverage(a, t.s, t.head, t.queries, {key, key + TILE - 1});
        if (seen == NONE) continue;
        int count = min(t.s.keys - key, TILE);
        float scores[TM][TN] = {};
        block_add_scores<T>(scores, queries, {m.k + key * x.k.row_stride, x.k.row_stride, count, a.size},
                            left, right);
        if (seen == SOME)
            mask_scores<T>(scores, left, a, t, key);
        else
            for (int n = 0; n < TM * TN; n++) scores[n / TN][n % TN] *= a.scale;
#pragma unroll
        for (int i = 0; i < TM; i++) {
            float shrink = update_row(rows[i], scores[i]);
            for (int j = 0; j < TN; j++) left[my_row(i)][my_key(j)] = scores[i][j];
            for (int n = 0; n < SLICES * TN; n++) outputs[n / TN][i][n % TN] *= shrink;
        }
        block_add_values<T>(outputs, left,
                            {m.v + key * x.v.row_stride + first_column, x.v.row_stride, count, columns},
                            right);
    }

    window<T> o = {m.o + t.queries.first * x.o.row_stride + first_column, x.o.row_stride, t.rows, columns};
#pragma unroll
    for (int i = 0; i < TM; i++) {
        float sum = row_reduce<plus>(rows[i].sum);
        store_row(o, outputs, i, sum == 0 ? 0 : fast_reciprocal(sum));
        if (m.lse && my_row(i) < t.rows && first_column == 0 && my_key(0) == 0)
            m.lse[t.queries.first + my_row(i)] = rows[i].peak + __logf(sum);
    }
}

template <typename T> static void run(const uw_job *job) {
    attention a = attention_of(job, &job->tensors[Q]);
    int parts = ceil_div(a.value_size, MOST_SLICES * TILE);
    auto kernel =
        a.value_size <= TILE ? attention_registers<T, FEWEST_SLICES<T>> : attention_registers<T, MOST_SLICES>;
    launch(job, kernel, {count_query_tiles(a, TILE) * parts, THREADS}, a, operands_of<T>(job), parts);
}

RUNG(attention_registers) = {
    .name = "registers",
    .idea = "FlashAttention-2: a block owns queries, and keeps their sums in registers",
    .architectures = UW_ANY_GPU,
    .layouts = ATTENTION_LAYOUTS,
    .launch = EACH_FLOAT(run),
};
