// The same two passes on the tensor cores, with any mask. A warp owns 16 rows, which are the rows of its s
// and dp. So in the pass that owns keys those come out transposed, and in both, p and ds go from one product
// to the next without leaving their registers. Visited rows arrive in two stages, and hidden tiles are
// skipped.
#include "visits.cuh"

constexpr int THREADS = OWN_ROWS / 16 * WARP;

// Heads are padded with zeros to D columns. Wider ones leave less room for visited rows.
template <int D> constexpr int VISITED = 4096 / D;
template <int D> constexpr int SHARED_BYTES = 2 * TILE_BYTES<OWN_ROWS + 2 * VISITED<D>, D>;

// dk and dv together may fill 128 registers, so two blocks share the columns of the widest heads.
template <side OWN, int D> constexpr int PARTS = OWN == KEYS &&D == 256 ? 2 : 1;

// Turns a warp's products into p and ds.
template <typename T, side OWN, int TILES>
DEVICE void weigh_all(float (&s)[TILES][4], float (&dp)[TILES][4], const attention &a,
                      const query_totals *totals, const sequence &of, int own_row, visit v) {
    mask_scores<T, OWN>(s, a, of, own_row, v);
    totals += lse_index(a, of, v.head, 0);
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) {
        int query = OWN == QUERIES ? own_row + fragment_row(i % 4) : v.first + fragment_column(i / 4, i % 4);
        weigh(s[i / 4][i % 4], dp[i / 4][i % 4], totals[min(query, of.queries - 1)]);
    }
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
    uint32_t staged = own + band * TILE_BYTES<1, D>;
    scale_rows(gradient[0], {a.scale, a.scale});
    write_band<OWN>(gradient, g.of[OWN].gradient, a.size, a, t, band, column, staged);
    if (OWN == KEYS) write_band<OWN>(dv, g.dv, a.value_size, a, t, band, column, staged);
}

template <typename T, side OWN, int D> static void run_padded_to(const uw_job *job, const attention &a) {
    launch(job, attention_backward_mma<T, OWN, D>,
           {owned_tiles<OWN>(a, OWN_ROWS) * PARTS<OWN, D>, THREADS, SHARED_BYTES<D>}, a,
           gradients_of<T>(job));
}

template <typename T, side OWN> static void run_pass(const uw_job *job, const attention &a) {
    int size = padded_size(a);
    (size == 64    ? run_padded_to<T, OWN, 64>
     : size == 128 ? run_padded_to<T, OWN, 128>
                   : run_padded_to<T, OWN, 256>)(job, a);
}

template <typename T> static void run(const uw_job *job) {
    run_two_passes<T>(job, run_pass<T, KEYS>, run_pass<T, QUERIES>);
}

RUNG(attention_backward_mma) = {
    .name = "mma",
    .idea = "both passes on tensor cores, with p and ds kept in registers",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = SHARED_BYTES<256> + 1024,
    .layouts = GRADIENT_LAYOUTS,
    .scratch_bytes = two_passes_bytes,
    .launch = EACH_HALF(run),
};
