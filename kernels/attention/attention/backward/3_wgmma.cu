// Two passes made seven products. This makes five, in one: a block keeps a tile of keys, sums its dk and dv
// in registers, and adds its share of each tile of dq to sums in L2. Blocks are persistent, and their warps
// have the parts that pipeline.cuh shows.
#include "before_and_after.cuh"
#include "key_warps.cuh"
#include "loader.cuh"
#include "query_warps.cuh"

// The last warpgroup holds the loader, the adders and the usher.
constexpr int THREADS = 4 * WARPGROUP;

template <typename T, int D, bool HAS_MASK>
DEVICE void play_parts(const attention &a, const query_totals *totals, const few_key_table &few_keys,
                       const gradient_maps &maps, const schedule &plan, const running_sums &all) {
    constexpr int KEY_REGISTERS = 208, QUERY_REGISTERS = 64, COPY_REGISTERS = 32;
    static_assert(2 * KEY_REGISTERS + QUERY_REGISTERS + COPY_REGISTERS == 512, "all that a lane has");
    constexpr int LOADER_WARP = KEY_WARPS + QUERY_WARPS;
    extern __shared__ __align__(BOX_ALIGNMENT) char memory[];
    shared_memory<D> &m = *(shared_memory<D> *)memory;
    if (threadIdx.x == 0) open_barriers(m);
    __syncthreads();
    wait_for_earlier_kernels();
    int warp = uniform_warp_number(), square = warp - LOADER_WARP - 1;
    if (warp < KEY_WARPS) {
        grow_registers_to<KEY_REGISTERS>();
        sum_dk_and_dv<T, D, HAS_MASK>(m, a, maps, all.parts, warp);
    } else if (warp < LOADER_WARP) {
        shrink_registers_to<QUERY_REGISTERS>();
        sum_dq<T>(m, a, maps, all, warp - KEY_WARPS);
    } else {
        shrink_registers_to<COPY_REGISTERS>();
        if (warp == LOADER_WARP)
            load_tiles<HAS_MASK>(m, a, totals, few_keys, maps, plan, all.tickets);
        else if (threadIdx.x % WARP == 0)
            square < SQUARES ? add_to_sums(m, all, square) : wait_for_turns(m, all);
    }
}

template <typename T, int D, bool HAS_MASK>
static __global__ void __launch_bounds__(THREADS, 1)
    attention_backward_wgmma(const __grid_constant__ attention a, const query_totals *totals,
                             const __grid_constant__ few_key_table few_keys,
                             const __grid_constant__ gradient_maps maps,
                             const __grid_constant__ schedule plan,
                             const __grid_constant__ running_sums all) {
    ONLY_SM90(play_parts<T, D, HAS_MASK>(a, totals, few_keys, maps, plan, all));
}

constexpr int64_t CACHED_BYTES = 12 << 20; // of L2, for the queries that one bunch of heads visits

// What the walks of one head read and write: q, do and the sums.
static int64_t bytes_visited(const attention &a) {
    int64_t length = a.offsets.data ? ceil_div(a.queries, a.sequences) : a.queries;
    return a.group * length * padded_size(a) * (2 + 2 + 4);
}

// With few heads of k and v, there may be too few tiles of keys to go round, or too many queries under way
// for L2. Then each head's group is split into parts, which count as heads until their dk and dv are added
// up.
static attention split_groups(const attention &whole, int sms) {
    int64_t tiles = tiles_per_head(whole, KEYS, BN), per_sequence = ceil_div(tiles, whole.sequences);
    for (int parts = 1;; parts++) {
        attention a = whole;
        a.kv_heads *= parts, a.group /= parts;
        bool fills_gpu = a.kv_heads * tiles >= 3 * sms / 2;
        bool fits_l2 =
            per_sequence == 1 || bytes_visited(a) * ceil_div(sms, per_sequence) <= 2 * CACHED_BYTES;
        if (whole.group % parts == 0 && (a.group == 1 || (fills_gpu && fits_l2))) return a;
    }
}

struct workspace {
    running_sums all;
    size_t bytes;
};

static workspace workspace_of(const uw_job *job, const attention &split, uintptr_t start) {
    workspace w = {{}, summaries_bytes(job)};
    auto take = [&](size_t bytes) {
        w.bytes = ceil_div(w.bytes, 256) * 256 + bytes;
        return (void *)(start + w.bytes - bytes);
    };
    int64_t tiles = split.heads * tiles_per_head(split, QUERIES, padded_size(split) == 64 ? BM<64> : BM<128>);
    w.all.sums = (float *)take(tiles * SQUARES * SQUARE_FLOATS * sizeof(float));
    w.all.added = (uint64_t *)take((tiles + 1) * sizeof(uint64_t));
    w.all.tickets = w.all.added + tiles;
    if (split.kv_heads != job->tensors[K].shape[HEAD_AXIS])
        w.all.parts =
            (float *)take(sizeof(float) * split.batch * split.kv_heads * split.keys * 2 * padded_size(split));
    return w;
}

static size_t scratch_bytes(const uw_job *job) {
    attention split = split_groups(attention_of(job, &job->tensors[Q]), job->gpu.sms);
    return uw_rescaled_bytes(job) + workspace_of(job, split, 0).bytes;
}

// Short walks need a second head in the bunch, to keep those of one head apart. The final bunch has work
// enough for every block, to cover the long walks that end the bunch before.
template <int D> static schedule schedule_of(const attention &a, int parts, int sms) {
    int heads = a.batch * a.kv_heads, key_tiles = tiles_per_head(a, KEYS, BN) / a.batch;
    int bunch = max(int(CACHED_BYTES / bytes_visited(a)), a.queries < 2 * sms * BM<D> ? 2 : 1);
    int final_bunch = min((int)ceil_div(2 * sms, key_tiles), heads);
    return {heads, bunch, final_bunch, key_tiles, parts, tiles_per_head(a, QUERIES, BM<D>)};
}

template <typename T, int D> static void run_padded_to(const uw_job *job, const attention &whole) {
    constexpr int SMALL_BLOCK = 256;
    attention a = split_groups(whole, job->gpu.sms);
    workspace w = workspace_of(job, a, (uintptr_t)job->scratch);
    schedule plan = schedule_of<D>(a, whole.group / a.group, job->gpu.sms);
    int64_t key_tiles = (int64_t)plan.heads * plan.key_tiles,
            tiles = max(key_tiles, a.heads * plan.query_tiles);
    gradients<uint16_t> g = gradients_of<uint16_t>(job);
    launch(job, open_turns, {ceil_div(tiles * WARP, SMALL_BLOCK), SMALL_BLOCK}, a, w.all, BM<D>, g, 2 * D);
    launch_summaries<T>(job, a);

    auto map = [&](int t, int rows) { return head_map(job, a, job->tensors[t], rows); };
    gradient_maps maps = {map(Q, BM<D>), map(DO, BM<D>), map(K, BN), map(V, BN),
                          map(DQ, 16),   map(DK, 16),    map(DV, 16)};
    launch(job, a.mask.data ? attention_backward_wgmma<T, D, true> : attention_backward_wgmma<T, D, false>,
           {min(key_tiles, (int64_t)job->gpu.sms), THREADS, sizeof(shared_memory<D>)}, a, g.totals,
           g.few_keys, maps, plan, w.all);

    int64_t chunks = (int64_t)whole.batch * whole.kv_heads * whole.keys * 2 * D / PER_CHUNK<T>;
    if (w.all.parts)
        launch(job, add_parts<T, D>, {ceil_div(chunks, SMALL_BLOCK), SMALL_BLOCK}, whole,
               gradients_of<T>(job), w.all.parts, plan.parts);
    if (a.mask.data) uw_refine_few_keys(job, a.summary);
}

template <typename T> static void run(const uw_job *given) {
    const uw_job rescaled = uw_rescale_gradient(given), *job = &rescaled;
    attention a = attention_of(job, &job->tensors[Q]);
    padded_size(a) == 64 ? run_padded_to<T, 64>(job, a) : run_padded_to<T, 128>(job, a);
}

static const char *objection(const uw_job *job) {
    if (const char *reason = lacks_rows(job)) return reason;
    attention a = attention_of(job, &job->tensors[Q]);
    if (a.size > 128 || a.value_size > 128) return "it takes heads of up to 128";
    if (a.block_mask.data || a.pattern != UW_PATTERN_ALL) return "it cannot skip blocks";
    int64_t tiles = max(tiles_per_head(a, KEYS, BN), tiles_per_head(a, QUERIES, BM<128>));
    return a.heads * tiles >= 1 << 30 ? "it counts tiles in 30 bits" : nullptr;
}

RUNG(attention_backward_wgmma) = {
    .name = "wgmma",
    .idea = "one pass: keys stay in a block, and TMA adds up dq in a fixed order",
    .architectures = UW_SM90,
    .shared_bytes = sizeof(shared_memory<128>),
    .layouts = GRADIENT_LAYOUTS,
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = EACH_HALF(run),
};
