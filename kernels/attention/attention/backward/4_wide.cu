// With heads of 256, dk and dv fill the registers and leave none for dq, so one pass is out of reach. These
// are the two passes again, on wgmma. Two warpgroups own the same 64 rows, and divide the products. The
// weigher makes s and p, and sums dv. The sloper makes dp, takes p from shared memory, and sums dk or dq. One
// more warp finds the tiles to visit, and asks TMA for them.
#include "device/attention/wgmma_steps.cuh"
#include "device/gemm/cursor.cuh"
#include "visits.cuh"

constexpr int THREADS = 3 * WARPGROUP, ROWS = OWN_ROWS, TILES = ROWS / 8, MOST_STAGES = 3;

// Shared memory has the own pair of tiles, and then stages of a visited pair and its p.
template <int D> struct layout {
    static constexpr int TILE = TILE_BYTES<ROWS, D>, STAGE = 2 * TILE + ROWS * ROWS * sizeof(float);
    static constexpr int STAGES = D == 256 ? 2 : MOST_STAGES, BYTES = 2 * TILE + STAGES * STAGE;
};

struct input_maps {
    CUtensorMap of[2][2]; // q and do; k and v
};

// What the loader says of a stage.
struct note {
    alignas(float2) float lse[ROWS], delta[ROWS];
    visit of;
    bool meets_few_keys;
};

struct noticeboard {
    uint64_t ring[2 * MOST_STAGES], weighed[MOST_STAGES];
    note notes[MOST_STAGES];
    owned_tile own;
};

DEVICE noticeboard &board() {
    __shared__ noticeboard memory;
    return memory;
}

template <int D> struct cursor {
    static constexpr int count = layout<D>::STAGES;
    uint32_t barriers = shared_address(board().ring);
    int stage = 0, lap = 0;
};

// `which` is 0 for q or k, and 1 for do or v.
template <int D> DEVICE uint32_t own_tile(int which) {
    return dynamic_shared_memory() + which * layout<D>::TILE;
}

template <int D> DEVICE uint32_t visited_tile(cursor<D> c, int which) {
    return own_tile<D>(2 + which) + c.stage * layout<D>::STAGE;
}

template <int D> DEVICE uint32_t place_of_weights(cursor<D> c, int tile) {
    return visited_tile(c, 2) + (tile * WARPGROUP + threadIdx.x % WARPGROUP) * sizeof(float4);
}

template <int D> DEVICE uint32_t weighed(cursor<D> c) { return shared_address(&board().weighed[c.stage]); }

DEVICE int own_band() { return threadIdx.x % WARPGROUP / WARP * 16; }

template <int D>
DEVICE void request_tiles(uint32_t to, const CUtensorMap (&pair)[2], int4 corner, uint32_t barrier) {
#pragma unroll
    for (int box = 0; box < 2 * D / BOX; box++)
        load_box(to + box * BOX_BYTES, &pair[box * BOX / D], moved(corner, 0, box * BOX % D), barrier);
}

// The own tiles come with the first visit. After the last comes a stage that has only its note.
template <typename T, side OWN, int D>
DEVICE void run_loader(const attention &a, const gradients<T> &g, const input_maps &maps) {
    const owned_tile &t = board().own;
    int lane = threadIdx.x % WARP;
    visit v = {t.first_query_head, -ROWS};
    bool is_first = true;
    for (cursor<D> c;; advance(c), is_first = false) {
        v = next_visit<OWN>(a, t, ROWS, v);
        query_totals totals[ROWS / WARP] = {};
#pragma unroll
        for (int i = 0; i < ROWS / WARP && v.seen != NONE; i++) {
            int query = (OWN == QUERIES ? t.first : v.first) + i * WARP + lane;
            totals[i] = g.totals[lse_index(a, t.of, v.head, min(query, t.of.queries - 1))];
        }
        bool meets = OWN == KEYS && v.seen != NONE && meets_few_keys<ROWS>(a, g.few_keys, t, v);
        int4 corner = moved(corner_of(a, t.of, OTHER<OWN>, visited_head<OWN>(a, v.head)), v.first);
        wait_until_empty(c);
        if (lane == 0) {
            mbarrier_arrive_expecting(full(c), v.seen == NONE ? 0 : (is_first ? 4 : 2) * layout<D>::TILE);
            if (v.seen != NONE && is_first)
                request_tiles<D>(own_tile<D>(0), maps.of[OWN],
                                 moved(corner_of(a, t.of, OWN, t.head), t.first), full(c));
            if (v.seen != NONE) request_tiles<D>(visited_tile(c, 0), maps.of[OTHER<OWN>], corner, full(c));
        }
        note &n = board().notes[c.stage];
#pragma unroll
        for (int i = 0; i < ROWS / WARP; i++)
            n.lse[i * WARP + lane] = totals[i].lse, n.delta[i * WARP + lane] = totals[i].delta;
        if (lane == 0) n.of = v, n.meets_few_keys = meets;
        mbarrier_arrive(full(c));
        if (v.seen == NONE) return;
    }
}

// False after the last visit.
template <int D> DEVICE bool await_visit(cursor<D> c) {
    wait_until_full(c);
    return alike(board().notes[c.stage].of.seen) != NONE;
}

// The lse or the delta for one of a lane's products.
template <side OWN> DEVICE float total_for(const float *totals, int tile, int i) {
    return totals[OWN == QUERIES ? own_band() + fragment_row(i) : fragment_column(tile, i)];
}

// sums += products rows.
template <typename T, int COLUMN_TILES>
DEVICE void add_product(float (&sums)[COLUMN_TILES][4], const float (&products)[TILES][4], uint32_t rows) {
    four_fragments operands[TILES / 2];
#pragma unroll
    for (int step = 0; step < TILES / 2; step++) operands[step] = as_operand<T>(products, step);
    start_outputs<T>(sums, operands, rows, true);
    wgmma_finish(sums);
}

// It leaves through the own tile that only this warpgroup read.
template <side OWN, int D, typename T>
DEVICE void write_own_rows(const float (&sums)[1][D / 8][4], const head_rows<T> &to, int size,
                           const attention &a, int which) {
    warpgroup_sync(which);
    write_band<OWN>(sums, to, size, a, board().own, own_band(), 0,
                    own_tile<D>(which) + own_band() * TILE_BYTES<1, D>);
}

template <typename T, side OWN, int D> DEVICE void run_weigher(const attention &a, const gradients<T> &g) {
    const owned_tile &t = board().own;
    float dv[1][D / 8][4] = {};
    for (cursor<D> c; await_visit(c); advance(c)) {
        const note &n = board().notes[c.stage];
        float p[TILES][4];
        start_scores<T, ROWS, D>(p, own_tile<D>(0), visited_tile(c, 0));
        wgmma_finish(p);
        mask_scores<T, OWN>(p, a, t.of, t.first + own_band(), n.of);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
#pragma unroll
            for (int i = 0; i < 4; i++) p[tile][i] = weight_of(p[tile][i], total_for<OWN>(n.lse, tile, i));
            store_shared(place_of_weights(c, tile), float4{p[tile][0], p[tile][1], p[tile][2], p[tile][3]});
        }
        mbarrier_arrive(weighed(c));
        if constexpr (OWN == KEYS) add_product<T>(dv[0], p, visited_tile(c, 1));
        mbarrier_arrive(empty(c));
    }
    if constexpr (OWN == KEYS) write_own_rows<OWN, D>(dv, g.dv, a.value_size, a, 0);
}

template <typename T, side OWN, int D> DEVICE void run_sloper(const attention &a, const gradients<T> &g) {
    float gradient[1][D / 8][4] = {};
    for (cursor<D> c; await_visit(c); advance(c)) {
        const note &n = board().notes[c.stage];
        float ds[TILES][4];
        start_scores<T, ROWS, D>(ds, own_tile<D>(1), visited_tile(c, 1));
        wgmma_finish(ds);
        mbarrier_wait(weighed(c), c.lap);
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            float4 four = load_shared<float4>(place_of_weights(c, tile));
            float p[] = {four.x, four.y, four.z, four.w};
#pragma unroll
            for (int i = 0; i < 4; i++)
                ds[tile][i] = slope_of(p[i], ds[tile][i], total_for<OWN>(n.delta, tile, i));
        }
        add_product<T>(gradient[0], ds, visited_tile(c, 0));
        if (OWN == KEYS && alike(n.meets_few_keys)) {
            keep_remainders<T>(ds);
            add_product<T>(gradient[0], ds, visited_tile(c, 0));
        }
        mbarrier_arrive(empty(c));
    }
    scale_rows(gradient[0], {a.scale, a.scale});
    write_own_rows<OWN, D>(gradient, g.of[OWN].gradient, a.size, a, 1);
}

template <typename T, side OWN, int D>
static __global__ void __launch_bounds__(THREADS, 1)
    attention_backward_wide(const __grid_constant__ attention a, const __grid_constant__ gradients<T> g,
                            const __grid_constant__ input_maps maps) {
    ONLY_SM90(); // elsewhere this traps, and the rest is not compiled
    constexpr int SUMMING_REGISTERS = 216, LOADER_REGISTERS = 72; // of the 3 x 168 that the block starts with
    begin_pass<OWN>(a);
    if (threadIdx.x == 0) {
        board().own = owned_tile_of<OWN>(a, ROWS, blockIdx.x);
        for (cursor<D> c; c.lap == 0; advance(c)) {
            mbarrier_init(full(c), 1 + WARP); // for the tiles, and each lane for its part of the note
            mbarrier_init(weighed(c), WARPGROUP);
            mbarrier_init(empty(c), 2 * WARPGROUP);
        }
        mbarrier_publish_init();
    }
    __syncthreads();
    if (board().own.first >= length_of(board().own.of, OWN)) return end_pass<OWN>();
    int warpgroup = uniform_warp_number() / (WARPGROUP / WARP);
    if (warpgroup == 2) {
        shrink_registers_to<LOADER_REGISTERS>();
        if (threadIdx.x % WARPGROUP < WARP) run_loader<T, OWN, D>(a, g, maps);
    } else {
        grow_registers_to<SUMMING_REGISTERS>();
        warpgroup == 0 ? run_weigher<T, OWN, D>(a, g) : run_sloper<T, OWN, D>(a, g);
    }
    end_pass<OWN>();
}

template <typename T, side OWN, int D> static void run_padded_to(const uw_job *job, const attention &a) {
    auto map = [&](int t) { return head_map(job, a, job->tensors[t], ROWS); };
    launch(job, attention_backward_wide<T, OWN, D>, {owned_tiles<OWN>(a, ROWS), THREADS, layout<D>::BYTES}, a,
           gradients_of<T>(job), {{{map(Q), map(DO)}, {map(K), map(V)}}});
}

template <typename T, side OWN> static void run_pass(const uw_job *job, const attention &a) {
    (padded_size(a) == 256 ? run_padded_to<T, OWN, 256> : run_padded_to<T, OWN, 128>)(job, a);
}

template <typename T> static void run(const uw_job *job) {
    run_two_passes<T>(job, run_pass<T, KEYS>, run_pass<T, QUERIES>);
}

RUNG(attention_backward_wide) = {
    .name = "wide",
    .idea = "two passes on wgmma, for wide heads and any mask",
    .architectures = UW_SM90,
    .shared_bytes = layout<256>::BYTES + sizeof(noticeboard),
    .layouts = GRADIENT_LAYOUTS,
    .objection = lacks_rows,
    .scratch_bytes = two_passes_bytes,
    .launch = EACH_HALF(run),
};
