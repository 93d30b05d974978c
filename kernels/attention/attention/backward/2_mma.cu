// The same two passes on the tensor cores, with any mask. A warp owns 16 rows, which are the rows of its s
// and dp. So in the pass that owns keys those come out transposed, and in both, p and ds go from one product
// to the next without leaving their registers. Visited rows arrive in two stages, and hidden tiles are
// skipped.
#include "on_mma.cuh"
#include "two_passes.cuh"

constexpr int WARPS = 4, THREADS = WARPS * WARP, OWN_ROWS = 16 * WARPS;

// Heads are padded with zeros to D columns. Wider ones leave less room for visited rows.
template <int D> constexpr int VISITED = 4096 / D;
template <int D> constexpr int SHARED_BYTES = 2 * TILE_BYTES<OWN_ROWS + 2 * VISITED<D>, D>;

// dk and dv together may fill 128 registers, so two blocks share the columns of the widest heads.
template <side OWN, int D> constexpr int PARTS = OWN == KEYS &&D == 256 ? 2 : 1;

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

// Turns a warp's products into p and ds.
template <typename T, side OWN, int TILES>
DEVICE void weigh_all(float (&s)[TILES][4], float (&dp)[TILES][4], const attention &a,
                      const query_totals *totals, const sequence &of, int own_row, visit v) {
    int query = OWN == QUERIES ? own_row : v.first, key = OWN == KEYS ? own_row : v.first;
    scale_rows(s, {a.scale, a.scale});
    if (v.seen != ALL) {
        apply_extras<T, OWN>(s, a, of, v.head, query, key);
        hide_outside_band<OWN>(s, a, of, query, key);
    }
    totals += lse_index(a, of, v.head, 0);
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        int mine = query + (OWN == QUERIES ? fragment_row(i % 4) : fragment_column(i / 4, i % 4));
        weigh(s[i / 4][i % 4], dp[i / 4][i % 4], totals[min(mine, of.queries - 1)]);
    }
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

template <typename T, side OWN, int D>
static __global__ void __launch_bounds__(THREADS, 2)
    attention_backward_mma(const __grid_constant__ attention a, const __grid_constant__ gradients<T> g) {
    constexpr int N = VISITED<D>, COLUMNS = D / PARTS<OWN, D>, STAGE_BYTES = 2 * TILE_BYTES<N, D>;
    extern __shared__ __align__(128) char memory[];
    __shared__ owned_tile t; // all threads would hold the same numbers, in registers that the sums need
    begin_pass<OWN>(a);
    if (threadIdx.x == 0) t = owned_tile_of<OWN>(a, OWN_ROWS, blockIdx.x / PARTS<OWN, D>);
    __syncthreads();
    if (t.first >= length_of(t.of, OWN)) return end_pass<OWN>();
    uint32_t own = shared_address(memory), stages = own + 2 * TILE_BYTES<OWN_ROWS, D>;
    int band = threadIdx.x / WARP * 16, column = blockIdx.x % PARTS<OWN, D> * COLUMNS;
    float gradient[1][COLUMNS / 8][4] = {}, dv[1][COLUMNS / 8][4] = {};

    // The first time round only starts the copies.
    request_pair<OWN_ROWS, D, THREADS>(own, a, g.of[OWN], t.of, OWN, t.head, t.first);
    visit now = {t.first_query_head, -N, NONE};
    for (int stage = 0;; stage ^= 1) {
        visit next = next_visit<OWN>(a, t, N, now);
        if (next.seen != NONE)
            request_pair<N, D, THREADS>(stages + (stage ^ 1) * STAGE_BYTES, a, g.of[OTHER<OWN>], t.of,
                                        OTHER<OWN>, visited_head<OWN>(a, next.head), next.first);
        if (now.seen != NONE) {
            uint32_t visited = stages + stage * STAGE_BYTES;
            float s[1][N / 8][4] = {}, dp[1][N / 8][4] = {};
            add_scores<T, D>(
                s, [=](int, int at) { return square_at<D>(own, band, at); }, visited);
            add_scores<T, D>(
                dp, [=](int, int at) { return square_at<D>(own, OWN_ROWS + band, at); },
                visited + TILE_BYTES<N, D>);
            weigh_all<T, OWN>(s[0], dp[0], a, g.totals, t.of, t.first + band, now);
            add_values<T, D>(gradient, dp, visited, column);
            if (OWN == KEYS) add_values<T, D>(dv, s, visited + TILE_BYTES<N, D>, column);
            if (OWN == KEYS && meets_few_keys<N>(a, g.few_keys, t, now)) {
                keep_remainders<T>(dp[0]);
                add_values<T, D>(gradient, dp, visited, column);
            }
        }
        copies_wait<0>();
        __syncthreads();
        if ((now = next).seen == NONE) break;
    }

    end_pass<OWN>();
    if (OWN == QUERIES && !a.mask.data && is_among(t.first + band, first_rows(a, t.of))) return;
    auto write = [&](auto &sums, const head_rows<T> &to, int size) {
        T *first = row_in(to, t.of, OWN, t.head, t.first + band) + column;
        warp_store_rows<T>(sums, own + band * TILE_BYTES<1, D>, length_of(t.of, OWN) - t.first - band,
                           size - column, [&](int row) { return first + row * to.row_stride; });
    };
    scale_rows(gradient[0], {a.scale, a.scale});
    write(gradient, g.of[OWN].gradient, a.size);
    if (OWN == KEYS) write(dv, g.dv, a.value_size);
}

template <typename T, side OWN, int D> static void run_pass(const uw_job *job, const attention &a) {
    if (int64_t blocks = owned_tiles<OWN>(a, OWN_ROWS) * PARTS<OWN, D>)
        launch(job, attention_backward_mma<T, OWN, D>, {blocks, THREADS, SHARED_BYTES<D>}, a,
               gradients_of<T>(job));
}

template <typename T, int D> static void run_padded_to(const uw_job *job, attention a) {
    launch_summaries<T>(job, a);
    run_pass<T, KEYS, D>(job, a);
    run_pass<T, QUERIES, D>(job, a);
    if (a.mask.data) uw_refine_few_keys(job, a.summary);
}

template <typename T> static void run(const uw_job *given) {
    const uw_job rescaled = uw_rescale_gradient(given), *job = &rescaled;
    attention a = attention_of(job, &job->tensors[Q]);
    int size = padded_size(a);
    (size == 64 ? run_padded_to<T, 64> : size == 128 ? run_padded_to<T, 128> : run_padded_to<T, 256>)(job, a);
}

static size_t scratch_bytes(const uw_job *job) { return uw_rescaled_bytes(job) + summaries_bytes(job); }

RUNG(attention_backward_mma) = {
    .name = "mma",
    .idea = "both passes on tensor cores, with p and ds kept in registers",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = SHARED_BYTES<256> + 1024,
    .layouts = GRADIENT_LAYOUTS,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_HALF(run),
};
