// Atomic adds would land in a different order on every run, and would queue up on a common token. Here the
// tokens are sorted by row, and a thread sums one column of a row's entries and writes it once, even if it
// has none.
//
// One row may have most of the entries. So a tree is built over them first: a node holds the sum of FAN
// entries, or of FAN nodes, wherever those all belong to one row. Any row is then fewer than 2 * FAN terms
// from each level.
#include "device/columns.cuh"
#include "groups.cuh"

constexpr int FAN = 32, MOST_AT_TOP = 2 * FAN;
constexpr int SHORT_BATCH = 4,
              LONG_BATCH = 16;     // loads that a thread has in flight, by the length of its runs
constexpr int ROWS_PER_THREAD = 4; // if the table is large

// A column is WIDTH elements: a chunk, or one where the rows are not aligned.
template <int WIDTH> struct alignas(WIDTH > 1 ? 16 : 4) sums { float at[WIDTH]; };

template <int WIDTH> DEVICE void add_to(sums<WIDTH> &sum, const float *term) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++) sum.at[i] += term[i];
}

template <typename T, int WIDTH> struct tree {
    groups g;
    const T *dy;
    int64_t pitch;
    divisor columns;
    sums<WIDTH> *nodes; // level after level, each [nodes, columns]
};

template <typename T, int WIDTH>
DEVICE const T *entry_at(const tree<T, WIDTH> &t, int64_t entry, int64_t column) {
    return t.dy + t.g.tokens[entry] * t.pitch + column * WIDTH;
}

// Adds the terms from `first` up to `end` of a level: nodes, or the entries themselves if `level` is null.
template <int BATCH, typename T, int WIDTH>
DEVICE void add_terms(sums<WIDTH> &sum, const tree<T, WIDTH> &t, const sums<WIDTH> *level, int64_t first,
                      int64_t end, int64_t column) {
    constexpr int NODES = BATCH / 2; // a node is up to twice the size of an entry
#pragma unroll 1
    for (; level && first < end; first += NODES) {
        sums<WIDTH> terms[NODES] = {};
#pragma unroll
        for (int n = 0; n < NODES; n++)
            if (n < end - first) terms[n] = level[(first + n) * t.columns.value + column];
#pragma unroll
        for (const sums<WIDTH> &term : terms) add_to(sum, term.at);
    }
#pragma unroll 1
    for (; first < end; first += BATCH) {
        int count = min(end - first, (int64_t)BATCH);
        const T *entries[BATCH]; // all found before any is read, so that the waits overlap
#pragma unroll
        for (int n = 0; n < BATCH; n++) entries[n] = entry_at(t, first + min(n, count - 1), column);
        chunk terms[BATCH] = {};
#pragma unroll
        for (int n = 0; n < BATCH; n++)
            if (n < count) terms[n] = load_step<T, WIDTH>(entries[n]);
#pragma unroll
        for (chunk term : terms) add_to(sum, unpack<T>(term).at);
    }
}

// Each node of `level` covers `reach` entries.
template <typename T, int WIDTH>
__global__ void __launch_bounds__(THREADS, 2)
    build_level(tree<T, WIDTH> t, sums<WIDTH> *level, const sums<WIDTH> *below, int64_t reach) {
    uint64_t node = thread_in_grid();
    int64_t column = divide(node, t.columns), first = node * reach, last = first + reach - 1;
    wait_for_earlier_kernels();
    if (last >= t.g.entries) return;
    uint32_t row = key_at(t.g.keys, first);
    if (row != key_at(t.g.keys, last) || row == t.g.rows) return;
    sums<WIDTH> sum = {};
    add_terms<LONG_BATCH>(sum, t, below, node * FAN, (node + 1) * FAN, column);
    level[thread_in_grid()] = sum;
}

// Takes the loose terms at both ends of the row, and leaves what is between them to the level above.
template <int BATCH, typename T, int WIDTH>
DEVICE sums<WIDTH> sum_of_row(const tree<T, WIDTH> &t, int64_t row, int64_t column) {
    uint64_t first = t.g.starts[row], end = t.g.starts[row + 1], terms = t.g.entries;
    const sums<WIDTH> *level = nullptr;
    sums<WIDTH> sum = {};
    while (first < end) {
        uint64_t first_above = (first + FAN - 1) / FAN, end_above = end / FAN;
        bool climbs = terms > MOST_AT_TOP && first_above < end_above;
        add_terms<BATCH>(sum, t, level, first, climbs ? first_above * FAN : end, column);
        if (!climbs) break;
        add_terms<BATCH>(sum, t, level, end_above * FAN, end, column);
        level = level ? level + terms * t.columns.value : t.nodes;
        terms /= FAN;
        first = first_above;
        end = end_above;
    }
    return sum;
}

// A row takes three loads in a chain, and most rows have at most one entry. Those chains can run side by
// side.
template <typename T, int WIDTH>
DEVICE void prefetch_rows(const tree<T, WIDTH> &t, int64_t row, int64_t step, int64_t column) {
    int64_t first[ROWS_PER_THREAD] = {}, end[ROWS_PER_THREAD] = {};
    const T *entries[ROWS_PER_THREAD] = {};
#pragma unroll
    for (int i = 0; i < ROWS_PER_THREAD; i++, row += step) {
        first[i] = t.g.starts[min(row, t.g.rows)];
        end[i] = t.g.starts[min(row + 1, t.g.rows)];
    }
#pragma unroll
    for (int i = 0; i < ROWS_PER_THREAD; i++)
        if (first[i] < end[i]) entries[i] = entry_at(t, first[i], column);
#pragma unroll
    for (const T *entry : entries)
        if (entry) prefetch(entry);
}

template <typename T, int WIDTH, int BATCH>
__global__ void __launch_bounds__(THREADS, BATCH == LONG_BATCH ? 2 : 3)
    sum_rows(T *dweight, int64_t pitch, tree<T, WIDTH> t, int64_t step) {
    uint64_t first_row = thread_in_grid();
    int64_t column = divide(first_row, t.columns);
    wait_for_earlier_kernels();
    if ((int64_t)first_row >= step) return;
    prefetch_rows(t, first_row, step, column);
    for (int64_t row = first_row; row < t.g.rows; row += step) {
        sums<WIDTH> sum = sum_of_row<BATCH>(t, row, column);
        T *to = dweight + row * pitch + column * WIDTH;
        if constexpr (WIDTH > 1)
            store_chunk(to, pack<T>(*(floats<T> *)&sum));
        else
            *to = sum.at[0];
    }
}

template <typename T, int WIDTH> static void sum_groups(const uw_job *job, groups g, void *nodes) {
    const uw_tensor *dweight = &job->tensors[DWEIGHT];
    int64_t columns = dweight->shape[1] / WIDTH;
    tree<T, WIDTH> t = {g, data<T>(job, DY), job->tensors[DY].strides[0], divisor_of(columns),
                        (sums<WIDTH> *)nodes};
    sums<WIDTH> *level = t.nodes, *below = nullptr;
    for (int64_t reach = FAN; g.entries * FAN / reach > MOST_AT_TOP; reach *= FAN) {
        int64_t threads = g.entries / reach * columns;
        launch(job, build_level<T, WIDTH>, {ceil_div(threads, THREADS), THREADS}, t, level, below, reach);
        below = level;
        level += threads;
    }
    int64_t rows_to_fill_gpu = ceil_div(job->gpu.sms * 8 * THREADS, columns);
    int64_t step = max(ceil_div(g.rows, ROWS_PER_THREAD), min(g.rows, rows_to_fill_gpu));
    bool long_runs = g.entries >= g.rows * LONG_BATCH / 2;
    launch(job, long_runs ? sum_rows<T, WIDTH, LONG_BATCH> : sum_rows<T, WIDTH, SHORT_BATCH>,
           {ceil_div(step * columns, THREADS), THREADS}, data<T>(job, DWEIGHT), dweight->strides[0], t, step);
}

// The tree comes last in the scratch. Its levels together have at most 1 / (FAN - 1) as many nodes as
// entries.
static size_t scratch_bytes(const uw_job *job) {
    uintptr_t end = 0;
    uw_job sorting;
    groups g = place_groups(job, end, sorting);
    return end + g.entries / (FAN - 1) * job->tensors[DY].shape[1] * sizeof(float);
}

template <typename T> static void run(const uw_job *job) {
    uintptr_t scratch = (uintptr_t)job->scratch;
    uw_job sorting;
    groups g = place_groups(job, scratch, sorting);
    fill_groups(job, g, &sorting);
    bool in_chunks =
        moves_in_runs(&job->tensors[DWEIGHT], PER_CHUNK<T>) && moves_in_runs(&job->tensors[DY], PER_CHUNK<T>);
    (in_chunks ? sum_groups<T, PER_CHUNK<T>> : sum_groups<T, 1>)(job, g, (void *)scratch);
}

RUNG(embedding_backward_sorted) = {
    .name = "sorted",
    .idea = "sort the tokens by row, and sum each row through a tree",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_DENSE},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
