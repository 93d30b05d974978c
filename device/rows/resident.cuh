// A row of megabytes is too long for a cluster, but all the SMs together can hold it. A team of blocks, one
// on each SM, keeps a row in registers and shares its summaries through global memory. Each block has the
// same columns in row after row, so its shared memory keeps its stretch of the vectors, and everything is
// read once.
#pragma once

#include "device/grid_barrier.cuh"
#include "device/rows/slice.cuh"

// A team of `blocks` takes every `teams`th row.
struct crew {
    int teams, blocks;
    int stretch; // columns for each block
    int kept;    // how many of a thread's chunks have their vectors in shared memory
};

struct resident_rung {
    static constexpr const char *IDEA = "a row of megabytes lives in the registers of the whole GPU";
    static constexpr uint32_t ARCHITECTURES = UW_SINCE_SM90;
    static constexpr unsigned LAYOUT = UW_ROWS | UW_ALIGNED;
    static constexpr int THREADS = 512, LINE_CHUNKS = 8, STATIC_SHARED_BYTES = 2048;

    // While the blocks wait for each other, memory works on this many of a thread's chunks in the next row.
    static constexpr int CHUNKS_AHEAD = 8;

    static __host__ __device__ constexpr int chunks(int inputs) { return 16 / inputs; }
    static int64_t fewest_blocks(row_shape shape) {
        return max(ceil_div(chunks_per_row(shape), chunks(shape.inputs) * THREADS), (int64_t)1);
    }

    static const char *objection(const uw_job *job, row_shape shape) {
        if (!row_bytes(shape) || row_bytes(shape) % UW_CHUNK_BYTES) return "a row is not whole chunks";
        return fewest_blocks(shape) > job->gpu.sms ? "a row does not fit in the GPU's registers" : nullptr;
    }
    static size_t summary_bytes(const uw_job *job) { return 2 * job->gpu.sms * MOST_SUMMARY_BYTES; }
    static size_t scratch_bytes(const uw_job *job, row_shape) {
        return summary_bytes(job) + TURNS * sizeof(uint64_t);
    }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

// The summary of a whole row, from each thread's. `posted` has a place for each block of the grid.
template <typename F>
DEVICE typename F::summary team_reduce(typename F::summary mine, typename F::summary *posted, crew all,
                                       grid_barrier &barrier) {
    mine = block_reduce<F::merge>(mine);
    if (threadIdx.x == 0) posted[blockIdx.x] = mine;
    grid_sum(barrier, 0);
    mine = F::nothing();
    for (int rank = threadIdx.x; rank < all.blocks; rank += blockDim.x)
        mine = F::merge(mine, posted[blockIdx.x / all.blocks * all.blocks + rank]);
    mine = block_reduce<F::merge>(mine);
    __syncthreads(); // the next reduction uses the same memory
    return mine;
}

template <typename F>
DEVICE void walk_rows(const operands_of<F> &rows, const F &formula, crew all, typename F::summary *posted,
                      grid_barrier barrier) {
    typedef typename F::element T;
    constexpr int THREADS = resident_rung::THREADS, CHUNKS = resident_rung::chunks(F::INPUTS);
    extern __shared__ chunk kept_vectors[][F::VECTORS][THREADS];
    int team = blockIdx.x / all.blocks, rank = blockIdx.x % all.blocks;
    int64_t origin = (int64_t)rank * all.stretch;
    int length = min(rows.length - origin, (int64_t)all.stretch), me = threadIdx.x;
    slice<F, CHUNKS> mine = {rows,
                             {team, origin, me * PER_CHUNK<T>, -1, THREADS, length / PER_CHUNK<T> - me}};
    auto load = [&](int64_t row, int c) {
        for (int i = 0; i < F::INPUTS; i++)
            mine.chunks[i][c] =
                row < rows.count && holds_chunk(mine.at, c)
                    ? load_aligned<LAST_USE>(chunk_address(row_of(rows.in[i], row) + origin, mine.at, c))
                    : chunk_of_words(MINUS_INFINITIES<T>);
    };

    for (int c = 0; c < all.kept && holds_chunk(mine.at, c); c++) {
        chunk vectors[MOST_ROW_VECTORS];
        load_vectors(mine, c, vectors);
        for (int v = 0; v < F::VECTORS; v++) kept_vectors[c][v][me] = vectors[v];
    }
#pragma unroll
    for (int c = 0; c < CHUNKS; c++) load(team, c);

    // A team that has run out of rows still comes to the barrier. Two sets of places take turns.
    for (int64_t row = team, turn = 0; row - team < rows.count; row += all.teams, turn ^= 1) {
        int64_t next = row + all.teams;
        auto given = formula.begin(min(row, rows.count - 1));
        auto summary = formula.summarise(given, mine);
        if (me == 0 && next < rows.count)
            prefetch_stretch<F>(
                rows, next, origin,
                min(length, resident_rung::CHUNKS_AHEAD / F::INPUTS * THREADS * PER_CHUNK<T>));
        summary = team_reduce<F>(summary, posted + turn * gridDim.x, all, barrier);
        if (row >= rows.count) break;
        auto outcome = formula.finish(given, summary, rank == 0 && me == 0);

        // As soon as a chunk is written, its registers take the next row's.
#pragma unroll
        for (int c = 0; c < CHUNKS; c++) {
            if (!holds_chunk(mine.at, c)) break;
            chunk vectors[1][MOST_ROW_VECTORS];
            slice<F, 1> one = {rows,
                               {row, origin, (int)column_of_chunk(mine.at, c, PER_CHUNK<T>), -1, THREADS, 1}};
            for (int i = 0; i < F::INPUTS; i++) one.chunks[i][0] = mine.chunks[i][c];
            if (c < all.kept)
                for (int v = 0; v < F::VECTORS; v++) vectors[0][v] = kept_vectors[c][v][me];
            else
                load_vectors(one, 0, vectors[0]);
            one.held_vectors = vectors;
            store_slice<LAST_USE>(one, formula, outcome);
            load(next, c);
        }
    }
}

template <typename F>
__global__ void __launch_bounds__(resident_rung::THREADS, 1)
    rows_resident(operands_of<F> rows, F formula, crew all, typename F::summary *posted,
                  grid_barrier barrier) {
    SINCE_SM90(walk_rows(rows, formula, all, posted, barrier));
}

template <typename F>
void resident_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    // As few turns as the registers allow, and then as many blocks as there are SMs.
    int64_t turns = ceil_div(rows.count, job->gpu.sms / fewest_blocks(rows.shape));
    int teams = ceil_div(rows.count, turns), whole = chunks_per_row(rows.shape);
    int each = ceil_div(whole, job->gpu.sms / teams * LINE_CHUNKS) * LINE_CHUNKS;

    size_t bytes_per_chunk = F::VECTORS * THREADS * sizeof(chunk),
           room = job->gpu.shared_bytes - STATIC_SHARED_BYTES;
    int kept = min(ceil_div(each, THREADS), (int64_t)(room / bytes_per_chunk));
    crew all = {teams, (int)ceil_div(whole, each), each * PER_CHUNK<typename F::element>, kept};

    char *posted = engine_scratch(job, rows.shape);
    grid_barrier barrier = {(uint64_t *)(posted + summary_bytes(job))};
    uw_zero(job, barrier.words, TURNS);
    ON_NVIDIA(cudaFuncSetAttribute(rows_resident<F>, cudaFuncAttributeMaxDynamicSharedMemorySize, room));
    launch_together(job, rows_resident<F>, {all.teams * all.blocks, THREADS, kept * bytes_per_chunk}, rows,
                    formula, all, (typename F::summary *)posted, barrier);
}
