// A warp per row has one element a lane in flight, and reads as much of x as of the matrix. Here a team of up
// to a block takes ROWS rows, in chunks, and loads each chunk of x once for all of them. If that makes too
// few blocks, they split the rows' length too, and the last one to finish adds the parts in a fixed order.
#include "runs.cuh"

constexpr int ROWS = 2;
template <int WIDTH> constexpr int DEPTH = WIDTH > 1 ? 2 : 8; // runs of each row in flight

template <typename Sum> struct row_sums { Sum at[ROWS]; };

template <typename Sum> DEVICE row_sums<Sum> add_row_sums(row_sums<Sum> a, row_sums<Sum> b) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) a.at[r] += b.at[r];
    return a;
}

// A run of each row, and the same part of x. A run of FP8 weights meets two chunks of x.
template <typename W, typename V> struct slab { chunk weights[ROWS], x[sizeof(V) / sizeof(W)]; };

template <typename W, typename V, int WIDTH>
DEVICE slab<W, V> load_slab(const W *const *rows, const V *x, int64_t k) {
    slab<W, V> loaded = {};
#pragma unroll
    for (int r = 0; r < ROWS; r++) loaded.weights[r] = load_run<W, WIDTH>(rows[r] + k);
#pragma unroll
    for (int i = 0; i < WIDTH; i += PER_CHUNK<V>) loaded.x[i / PER_CHUNK<V>] = load_run<V, WIDTH>(x + k + i);
    return loaded;
}

template <typename W, typename V, int WIDTH>
DEVICE void multiply(row_sums<sum_of<W>> &sums, const slab<W, V> &s) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        if constexpr (IS_INTEGER<W>) {
            chunk_of<int> a = {s.weights[r]}, b = {s.x[0]};
#pragma unroll
            for (int i = 0; i < ceil_div(WIDTH, 4); i++)
                sums.at[r] = __dp4a(a.at[i], b.at[i], (int)sums.at[r]);
        } else {
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                sums.at[r] +=
                    element_of<W>(s.weights[r], i) * element_of<V>(s.x[i / PER_CHUNK<V>], i % PER_CHUNK<V>);
        }
    }
}

struct sharing {
    int team_bits, parts;
    int64_t blocks; // of each part
};

template <typename W, typename V, int WIDTH>
__global__ void __launch_bounds__(THREADS, 2)
    gemv_vector(product<W, V> p, sharing s, row_sums<sum_of<W>> *partials, unsigned *counters) {
    int team = 1 << s.team_bits, member = threadIdx.x & (team - 1), gap = team * WIDTH;
    unsigned block = s.parts > 1 ? blockIdx.x / s.parts : blockIdx.x, part = blockIdx.x - block * s.parts;
    int64_t first_row = (((int64_t)block * THREADS + threadIdx.x) >> s.team_bits) * ROWS;
    int64_t k = (int64_t)part * DEPTH<WIDTH> * gap + member * WIDTH;
    const W *rows[ROWS]; // spare ones repeat the last
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        rows[r] = p.a + min(first_row + r, p.rows - 1) * p.pitch;
#pragma unroll
        for (int d = 0; d < DEPTH<WIDTH>; d++)
            if (k + d * gap < p.length) prefetch(rows[r] + k + d * gap);
    }
    wait_for_earlier_kernels();

    row_sums<sum_of<W>> sums = {};
#pragma unroll 1
    for (; k < p.length; k += (int64_t)s.parts * DEPTH<WIDTH> * gap) {
        slab<W, V> slabs[DEPTH<WIDTH>] = {};
#pragma unroll
        for (int d = 0; d < DEPTH<WIDTH>; d++)
            if (k + d * gap < p.length) slabs[d] = load_slab<W, V, WIDTH>(rows, p.x, k + d * gap);
#pragma unroll
        for (const slab<W, V> &each : slabs) multiply<W, V, WIDTH>(sums, each);
    }
    sums = group_reduce<add_row_sums<sum_of<W>>>(sums, team);

    if (s.parts > 1) { // the team is the whole block
        if (member == 0) partials[blockIdx.x] = sums;
        if (!is_last_block(counters + block, s.parts)) return;
        sums = {};
#pragma unroll 1
        for (int i = member; i < s.parts; i += THREADS)
            sums = add_row_sums(sums, partials[block * s.parts + i]);
        sums = block_reduce<add_row_sums<sum_of<W>>>(sums);
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (member == 0 && first_row + r < p.rows) finish(p, first_row + r, sums.at[r]);
}

static bool in_chunks(const uw_job *job) {
    return moves_in_runs(&job->tensors[A], UW_CHUNK_BYTES / uw_dtype_size(job->dtype));
}

static sharing sharing_of(const uw_job *job) {
    const int64_t *shape = job->tensors[A].shape;
    int per_thread =
        in_chunks(job) ? DEPTH<UW_CHUNK_BYTES> * UW_CHUNK_BYTES / uw_dtype_size(job->dtype) : DEPTH<1>;
    int64_t threads = ceil_div(shape[1], per_thread);
    int team = power_of_two_for(threads, THREADS);
    int64_t blocks = ceil_div(ceil_div(shape[0], ROWS) * team, THREADS);
    return {__builtin_ctz(team), parts_for(job, blocks, threads / THREADS), blocks};
}

static size_t scratch_bytes(const uw_job *job) {
    sharing s = sharing_of(job);
    return s.parts > 1 ? s.blocks * s.parts * sizeof(row_sums<float>) : 0;
}

template <typename W, typename V> static void run(const uw_job *job) {
    sharing s = sharing_of(job);
    launch(job, in_chunks(job) ? gemv_vector<W, V, PER_CHUNK<W>> : gemv_vector<W, V, 1>,
           {s.blocks * s.parts, THREADS}, product_of<W, V>(job), s, (row_sums<sum_of<W>> *)job->scratch,
           job->counters);
}

RUNG(gemv_vector) = {
    .name = "vector",
    .idea = "chunks of several rows at once, and long rows split",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_ROWS, UW_DENSE | UW_ALIGNED, UW_STRIDED, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_PRODUCT(run),
};
