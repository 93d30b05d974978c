// In a matrix from a graph a row's columns are far apart, so each entry pulls a sector of x out of L2 and
// uses an eighth of it. Here a block owns tens of thousands of sums, in shared memory, and takes their
// entries in the order of the columns. It sweeps through x once, and a warp's 32 loads fall in a few lines.
// Entries that would meet in one sum take turns, fixed in advance, so there are no atomics and results
// repeat.
#include "swept.cuh"

constexpr int STEPS_AHEAD = 4;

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

// Loads come back in order, so one that goes all the way to DRAM would hold up the gathers behind it.
template <bool NARROW> DEVICE void prefetch_step(const swept &a, int step) {
    int64_t first = (int64_t)step * THREADS;
    prefetch_run(&a.values[first], STEP * sizeof(float));
    prefetch_run(&a.tags[first], STEP * sizeof(unsigned));
    prefetch_run(&a.columns[NARROW ? first / WARP : first], STEP * sizeof(int) / (NARROW ? WARP : 1));
}

template <bool NARROW> DEVICE four<float> gather(const entries &e, const float *x) {
    four<float> of_x;
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++)
        of_x.at[k] = __ldg(x + e.columns.at[k] + (NARROW ? e.tags.at[k] >> (PLACE_BITS + TURN_BITS) : 0));
    return of_x;
}

// The first turn has most of the entries. `meanwhile()` comes after it, so that its loads do not queue in
// front of that turn's, and travel during the later turns, which are mostly waiting.
template <bool NARROW, typename Meanwhile>
DEVICE void add_in_turns(float *sums, const entries &e, four<float> of_x, Meanwhile meanwhile) {
    int places[PER_THREAD], turns[PER_THREAD], last = 0;
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        places[k] = e.tags.at[k] & NO_PLACE;
        int turn = e.tags.at[k] >> PLACE_BITS;
        turns[k] = places[k] == NO_PLACE ? -1 : NARROW ? turn & ((1 << TURN_BITS) - 1) : turn;
        last = max(last, turns[k]);
    }
    auto take_turn = [&](int turn) {
        float old[PER_THREAD];
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++) old[k] = turns[k] == turn ? sums[places[k]] : 0;
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++)
            if (turns[k] == turn) sums[places[k]] = old[k] + e.values.at[k] * of_x.at[k];
    };
    take_turn(0);
    asm volatile("" ::: "memory"); // or the compiler would hoist the loads
    meanwhile();
    for (int turn = 1; __syncthreads_or(turn <= last); turn++)
        if (turn <= last) take_turn(turn);
}

// While one step is added, the next one's x and the entries of the one after are on their way.
template <bool NARROW> DEVICE void sweep(float *sums, const swept &a, const float *x, int first, int end) {
    entries now = load_step<NARROW>(a, first), next = load_step<NARROW>(a, min(first + 1, end - 1));
    four<float> of_x = gather<NARROW>(now, x);
    for (int step = first; step < end; step++) {
        if (threadIdx.x == 0 && step + STEPS_AHEAD < end) prefetch_step<NARROW>(a, step + STEPS_AHEAD);
        entries after;
        four<float> next_of_x;
        add_in_turns<NARROW>(sums, now, of_x, [&] {
            next_of_x = gather<NARROW>(next, x);
            after = load_step<NARROW>(a, min(step + 2, end - 1));
        });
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

static size_t scratch_bytes(const uw_job *job) { return prepared_matrix<swept>(job).extras * sizeof(float); }

static void run(const uw_job *job) {
    swept a = prepared_matrix<swept>(job);
    float *y = data<float>(job, Y), *extras = (float *)job->scratch;
    launch(job, a.narrow ? spmv_swept<true> : spmv_swept<false>,
           {a.blocks, THREADS, a.places * sizeof(float)}, y, extras, a, data<float>(job, X));
    add_extras(job, extras, a.splits);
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
