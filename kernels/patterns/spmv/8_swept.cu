// In a matrix from a graph a row's columns are far apart, so each entry pulls a sector of x out of L2 and
// uses an eighth of it. Here a block owns tens of thousands of sums, in shared memory, and takes their
// entries in the order of the columns. It sweeps through x once, and a warp's 32 loads fall in a few lines.
// Entries that would meet in one sum take turns, fixed in advance, so there are no atomics and results
// repeat.
#include "device/reduce.cuh"
#include "device/scan.cuh"
#include "swept.cuh"

constexpr int LANES_FOR_FEW_PIECES = 8;

struct entries {
    four<float> values;
    four<unsigned> tags;
    four<int> columns;
};

// The matrix is read once, and is marked so: L2 should keep x instead.
template <bool NARROW> DEVICE entries load_step(const swept &a, int step) {
    int64_t i = (int64_t)step * THREADS + threadIdx.x;
    return {{__ldcs(&a.values[i].whole)},
            {__ldcs(&a.tags[i].whole)},
            {__ldcs(&a.columns[NARROW ? i / WARP : i].whole)}};
}

template <bool NARROW> DEVICE four<float> gather(const entries &e, const float *x) {
    four<float> of_x;
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++)
        of_x.at[k] = __ldg(x + e.columns.at[k] + (NARROW ? e.tags.at[k] >> (PLACE_BITS + TURN_BITS) : 0));
    return of_x;
}

template <bool NARROW> DEVICE void add_in_turns(float *sums, const entries &e, four<float> of_x) {
    int places[PER_THREAD], turns[PER_THREAD], last = 0;
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        places[k] = e.tags.at[k] & NO_PLACE;
        int turn = e.tags.at[k] >> PLACE_BITS;
        turns[k] = places[k] == NO_PLACE ? -1 : NARROW ? turn & ((1 << TURN_BITS) - 1) : turn;
        last = max(last, turns[k]);
    }
    int turn = 0;
    do {
        if (turn > last) continue;
        float old[PER_THREAD];
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++) old[k] = turns[k] == turn ? sums[places[k]] : 0;
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++)
            if (turns[k] == turn) sums[places[k]] = old[k] + e.values.at[k] * of_x.at[k];
    } while (__syncthreads_or(++turn <= last));
}

// While one step is added, the next one's x and the entries of the one after are on their way.
template <bool NARROW> DEVICE void sweep(float *sums, const swept &a, const float *x, int first, int end) {
    entries now = load_step<NARROW>(a, first), next = load_step<NARROW>(a, min(first + 1, end - 1));
    four<float> of_x = gather<NARROW>(now, x);
    for (int step = first; step < end; step++) {
        entries after = load_step<NARROW>(a, min(step + 2, end - 1));
        four<float> next_of_x = gather<NARROW>(next, x);
        add_in_turns<NARROW>(sums, now, of_x);
        now = next;
        next = after;
        of_x = next_of_x;
    }
}

template <bool NARROW>
__global__ __launch_bounds__(THREADS, 1) void spmv_swept(float *y, float *extras, swept a, const float *x) {
    extern __shared__ float sums[];
    for (int place = threadIdx.x; place < a.places; place += THREADS) sums[place] = 0;
    int first = a.first_steps[blockIdx.x], end = a.first_steps[blockIdx.x + 1];
    __syncthreads();
    wait_for_earlier_kernels();
    if (first < end) sweep<NARROW>(sums, a, x, first, end);
    for (int place = threadIdx.x; place < a.places; place += THREADS) {
        int64_t sum = ((int64_t)place / WARP * a.blocks + blockIdx.x) * WARP + place % WARP;
        if (sum < a.rows)
            y[sum] = sums[place];
        else if (sum - a.rows < a.extras)
            extras[sum - a.rows] = sums[place];
    }
}

// A block for each row with many pieces, and then a few lanes for each of the others.
__global__ __launch_bounds__(THREADS) void join_pieces(float *y, const float *extras, swept a) {
    bool many = (int)blockIdx.x < a.with_many;
    int threads = many ? THREADS : LANES_FOR_FEW_PIECES, me = threadIdx.x & (threads - 1);
    int64_t i =
        many ? blockIdx.x
             : a.with_many + (thread_in_grid() - (int64_t)a.with_many * THREADS) / LANES_FOR_FEW_PIECES;
    split_row split = i < a.with_many + a.with_few ? a.split_rows[i] : split_row{};
    wait_for_earlier_kernels();
    bool stores = me == 0 && split.extras > 0;
    float sum = stores ? y[split.row] : 0;
#pragma unroll 8
    for (int piece = me; piece < split.extras; piece += threads) sum += extras[split.first_extra + piece];
    sum = group_reduce<plus<float>>(sum, threads);
    if (stores) y[split.row] = sum;
}

static size_t scratch_bytes(const uw_job *job) { return prepared_matrix<swept>(job).extras * sizeof(float); }

static void run(const uw_job *job) {
    swept a = prepared_matrix<swept>(job);
    float *y = data<float>(job, Y), *extras = (float *)job->scratch;
    launch(job, a.narrow ? spmv_swept<true> : spmv_swept<false>,
           {a.blocks, THREADS, a.places * sizeof(float)}, y, extras, a, data<float>(job, X));
    int64_t blocks = a.with_many + ceil_div(a.with_few, THREADS / LANES_FOR_FEW_PIECES);
    if (blocks > 0) launch(job, join_pieces, {blocks, THREADS}, y, extras, a);
}

RUNG(spmv_swept) = {
    .name = "swept",
    .idea = "sums in shared memory, and entries in column order",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = too_big_to_convert,
    .scratch_bytes = scratch_bytes,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
