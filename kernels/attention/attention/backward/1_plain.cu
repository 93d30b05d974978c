// Two passes on the CUDA cores, for f32 and for any GPU, made of the forward pass's register tiles. A block
// owns TILE rows, and up to SLICES slices of their gradients. p, and then ds, pass through shared memory.
#include "../register_tiles.cuh"
#include "two_passes.cuh"

struct shared_tiles {
    tile left, right, weights;
};

template <typename T, side OWN, int SLICES>
static __global__ void __launch_bounds__(THREADS, SLICES > 1    ? 2
                                                  : OWN == KEYS ? blocks_that_fit(THREADS, 3)
                                                                : blocks_that_barely_fit(THREADS, 4))
    attention_backward_plain(const __grid_constant__ attention a, const __grid_constant__ gradients<T> g,
                             int parts) {
    extern __shared__ __align__(16) shared_tiles memory[];
    tile &left = memory->left, &right = memory->right, &weights = memory->weights;
    begin_pass<OWN>(a);
    const side_tensors<T> &own = g.of[OWN], &other = g.of[OTHER<OWN>];
    __shared__ owned_tile t; // not in registers, which the sums need
    if (threadIdx.x == 0) t = owned_tile_of<OWN>(a, TILE, blockIdx.x / parts);
    __syncthreads();
    const sequence &s = t.of;
    int rows = min(length_of(s, OWN) - t.first, TILE), column = blockIdx.x % parts * SLICES * TILE;
    if (rows <= 0) return end_pass<OWN>();
    span mine = {t.first, t.first + TILE - 1}, range = tiles_of(rows_to_visit<OWN>(a, s, mine), TILE);
    auto owned = [&]<typename Element>(head_rows<Element> of, int from, int size) {
        return window<Element>{row_in(of, s, OWN, t.head, t.first) + from, of.row_stride, rows, size - from};
    };

    float gradient[SLICES][TM][TN] = {}, dv[SLICES][TM][TN] = {};
    for (int head = t.first_query_head; head < t.first_query_head + t.query_heads; head++) {
        for (int start = range.first * TILE; start <= range.last * TILE; start += TILE) {
            coverage seen = visit_coverage<OWN>(a, s, head, mine, {start, start + TILE - 1});
            if (seen == NONE) continue;
            auto visited = [&](head_rows<const T> of, int from, int size) {
                return window<const T>{row_in(of, s, OTHER<OWN>, visited_head<OWN>(a, head), start) + from,
                                       of.row_stride, min(length_of(s, OTHER<OWN>) - start, TILE),
                                       size - from};
            };
            auto place = [&](int n) -> float & { return weights[my_row(n / TN)][my_key(n % TN)]; };
            auto index_of = [&](side of, int n) {
                return of == OWN ? t.first + my_row(n / TN) : start + my_key(n % TN);
            };

            float scores[TM][TN] = {}, dp[TM][TN] = {};
            block_add_scores(scores, owned(own.for_scores, 0, a.size), visited(other.for_scores, 0, a.size),
                             left, right);
            bool is_plain = seen == ALL || !has_extras(a);
            for (int n = 0; n < TM * TN; n++) place(n) = scores[n / TN][n % TN] * (is_plain ? a.scale : 1);
#pragma unroll 1
            for (int i = 0; is_plain && seen == SOME && i < TM; i++) {
                span band = rows_to_visit<OWN>(a, s, {t.first + my_row(i), t.first + my_row(i)});
                for (int j = 0; j < TN; j++)
                    if (!is_among(start + my_key(j), band)) place(i * TN + j) = -INFINITY;
            }
#pragma unroll 1
            for (int n = 0; !is_plain && n < TM * TN; n++)
                place(n) = masked_score<T>(a, s, head, index_of(QUERIES, n), index_of(KEYS, n), place(n));
            block_add_scores(dp, owned(own.for_dp, 0, a.value_size), visited(other.for_dp, 0, a.value_size),
                             left, right);
            const query_totals *totals = g.totals + lse_index(a, s, head, 0);
#pragma unroll
            for (int n = 0; n < TM * TN; n++) {
                weigh(place(n), dp[n / TN][n % TN], totals[min(index_of(QUERIES, n), s.queries - 1)]);
                left[my_row(n / TN)][my_key(n % TN)] = dp[n / TN][n % TN];
            }
            block_add_values(gradient, left, visited(other.for_scores, column, a.size), right);
            if (OWN == KEYS)
                block_add_values(dv, weights, visited(other.for_dp, column, a.value_size), right);
        }
    }
#pragma unroll
    for (int i = 0; i < TM; i++) {
        store_row(owned(own.gradient, column, a.size), gradient, i, a.scale);
        if (OWN == KEYS) store_row(owned(g.dv, column, a.value_size), dv, i, 1);
    }
    end_pass<OWN>();
}

template <typename T, side OWN> static void run_pass(const uw_job *job, const attention &a) {
    int width = OWN == KEYS ? max(a.size, a.value_size) : a.size, parts = ceil_div(width, MOST_SLICES * TILE);
    auto kernel = width <= TILE ? attention_backward_plain<T, OWN, FEWEST_SLICES<T>>
                                : attention_backward_plain<T, OWN, MOST_SLICES>;
    if (int64_t blocks = owned_tiles<OWN>(a, TILE) * parts)
        launch(job, kernel, {blocks, THREADS, sizeof(shared_tiles)}, a, gradients_of<T>(job), parts);
}

template <typename T> static void run(const uw_job *given) {
    const uw_job rescaled = uw_rescale_gradient(given), *job = &rescaled;
    attention a = attention_of(job, &job->tensors[Q]);
    launch_find_totals<T>(job, a);
    run_pass<T, KEYS>(job, a);
    run_pass<T, QUERIES>(job, a);
}

static size_t scratch_bytes(const uw_job *job) { return uw_rescaled_bytes(job) + totals_bytes(job); }

RUNG(attention_backward_plain) = {
    .name = "plain",
    .idea = "recompute the weights: one pass for dk and dv, and one for dq",
    .architectures = UW_ANY_GPU,
    .shared_bytes = sizeof(shared_tiles) + sizeof(owned_tile),
    .layouts = GRADIENT_LAYOUTS,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
