// A small matrix spends its time on launches: three for the merge, and two for the sweep. Here there is one.
// Preparing lists the rows by length, and each gets a team of just enough threads to load it all at once,
// from one thread up to a block. A longer row is cut into pieces, and the last of its blocks to finish adds
// their sums.
#include "convert.cuh"
#include "device/reduce.cuh"
#include "device/scan.cuh"

constexpr int BLOCK_BITS = 8, THREADS = 1 << BLOCK_BITS, PER_THREAD = 8, PIECE = THREADS * PER_THREAD;
constexpr int SIZES = BLOCK_BITS + 1; // a team has 2^size threads

struct alignas(8) term {
    float value;
    int column;
};

// What a team does: a row, or one of its pieces, which are neighbours in their list.
struct alignas(16) task {
    int row, first, end;
    uint16_t piece, pieces;
};

struct task_lists {
    task *tasks;
    int starts[SIZES], counts[SIZES];
};

struct teams {
    term *terms;
    task_lists lists;
    int first_blocks[SIZES], blocks; // the largest teams come first
};

// Thread 0 gets the row's sum in the last of its blocks to get here. The order of the terms is fixed.
DEVICE bool join_pieces(float &sum, task mine, float *partials, unsigned *counters) {
    unsigned first = blockIdx.x - mine.piece;
    if (threadIdx.x == 0) partials[blockIdx.x] = sum;
    if (!is_last_block(&counters[first], mine.pieces)) return false;
    sum = 0;
    for (unsigned piece = threadIdx.x; piece < mine.pieces; piece += THREADS) sum += partials[first + piece];
    sum = block_reduce<plus<float>>(sum);
    return true;
}

__global__ void __launch_bounds__(THREADS) spmv_teams(float *y, const __grid_constant__ teams a,
                                                      const float *x, float *partials, unsigned *counters) {
    int size = 0;
#pragma unroll
    for (int smaller = 0; smaller < BLOCK_BITS; smaller++) size += blockIdx.x < a.first_blocks[smaller];
    int number = ((blockIdx.x - a.first_blocks[size]) * THREADS + threadIdx.x) >> size;
    int member = threadIdx.x & ((1 << size) - 1);
    task mine = number < a.lists.counts[size] ? a.lists.tasks[a.lists.starts[size] + number] : task{};
    term terms[PER_THREAD];
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        int i = mine.first + member + (k << size);
        terms[k] = i < mine.end ? a.terms[i] : term{0, -1};
    }
    wait_for_earlier_kernels(); // the matrix was complete when it had been prepared

    float of_x[PER_THREAD], sum = 0;
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) of_x[k] = terms[k].column >= 0 ? x[terms[k].column] : 0;
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) sum += terms[k].value * of_x[k];
    sum = group_reduce<plus<float>>(sum, 1 << size);
    if (mine.pieces > 1 && !join_pieces(sum, mine, partials, counters)) return;
    if (member == 0 && mine.pieces > 0) y[mine.row] = sum;
}

static __global__ void copy_terms(term *terms, csr a) {
    int64_t i = thread_in_grid();
    if (i < a.entries) terms[i] = {a.values[i], (int)index_at(a.columns, i)};
}

// Only counts, until the lists have their memory. The order of a list changes no result.
static __global__ void list_tasks(task_lists *to, csr a) {
    int64_t row = thread_in_grid();
    if (row >= a.rows) return;
    span s = span_of(a, row);
    int last = max(length_of(a, row) - 1, 0), pieces = last / PIECE + 1;
    int size = min(32 - __clz(last / PER_THREAD), BLOCK_BITS), place = 0;
#pragma unroll
    for (int each = 0; each < SIZES; each++) // so that a warp's rows make one addition, and stay together
        if (size == each) place = to->starts[each] + atomicAdd(&to->counts[each], pieces);
    for (int piece = 0; to->tasks && piece < pieces; piece++) {
        int first = s.start + piece * PIECE;
        to->tasks[place + piece] = {(int)row, first, min(first + PIECE, (int)s.end), (uint16_t)piece,
                                    (uint16_t)pieces};
    }
}

static teams convert(uw_workshop *w, csr a) {
    teams made = {keep<term>(w, a.entries)};
    spread(w, a.entries, copy_terms, made.terms, a);
    task_lists *on_gpu = borrow<task_lists>(w, 1), empty = {};
    spread(w, a.rows, list_tasks, on_gpu, a);
    task_lists counted = fetch(w, on_gpu);
    int tasks = 0;
    for (int size = BLOCK_BITS; size >= 0; size--) {
        empty.starts[size] = tasks;
        made.first_blocks[size] = made.blocks;
        tasks += counted.counts[size];
        made.blocks += ceil_div(counted.counts[size], THREADS >> size);
    }
    empty.tasks = keep<task>(w, tasks);
    uw_workshop_copy(w, on_gpu, &empty, sizeof empty);
    spread(w, a.rows, list_tasks, on_gpu, a);
    made.lists = fetch(w, on_gpu);
    return made;
}

// A row's blocks are over half full on average.
static const char *objection(const uw_job *job) {
    bool has_counters = csr_of(job).entries <= UW_COUNTERS * PIECE / 2;
    return has_counters ? too_big_to_convert(job) : "its long rows might run out of counters";
}

static size_t scratch_bytes(const uw_job *job) {
    return prepared_matrix<teams>(job).lists.counts[BLOCK_BITS] * sizeof(float);
}

static void run(const uw_job *job) {
    teams a = prepared_matrix<teams>(job);
    launch(job, spmv_teams, {a.blocks, THREADS}, data<float>(job, Y), a, data<float>(job, X),
           (float *)job->scratch, job->counters);
}

RUNG(spmv_teams) = {
    .name = "teams",
    .idea = "one launch, in which each row has a team that fits it",
    .architectures = UW_ANY_GPU,
    .layouts = ALL_DENSE,
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = ONLY_F32(run),
    .prepare = prepare_with<convert>,
};
