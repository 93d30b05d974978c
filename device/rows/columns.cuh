// Along any axis but the last, the other rungs need transposed copies. Here the tensors are [before, after,
// axis] with `after` contiguous, and each thread walks down its own columns, beside its neighbours. The
// second pass walks back: it starts with what is still in registers, and mostly finds the rest in the cache.
#pragma once

#include "device/columns.cuh"
#include "device/rows/formula.cuh"

struct columns_rung {
    static constexpr const char *IDEA = "for an outer axis: threads side by side, each down its own columns";
    static constexpr uint32_t ARCHITECTURES = UW_ANY_GPU;
    static constexpr unsigned LAYOUT = UW_COLUMNS;

    static __host__ __device__ constexpr int at_once(int inputs) { return inputs == 1 ? 4 : 2; }

    static const char *objection(const uw_job *, row_shape shape) {
        return shape.has_own_loader ? "it does not take a mask" : nullptr;
    }
    static size_t scratch_bytes(const uw_job *, row_shape) { return 0; }
    template <typename F> static void run(const uw_job *job, const operands_of<F> &rows, const F &formula);
};

// A thread keeps what `begin` gives for each of its columns. Smaller blocks leave it the registers for that.
template <typename F> constexpr int COLUMN_THREADS = sizeof(F().begin(0)) > sizeof(chunk) ? 256 : 512;

template <typename F, int N> struct summaries {
    typename F::summary at[N];

    DEVICE summaries merge(summaries a, summaries b) {
#pragma unroll
        for (int i = 0; i < N; i++) a.at[i] = F::merge(a.at[i], b.at[i]);
        return a;
    }
};

// As many summaries as fit share each round of barriers.
template <typename F, int WIDTH> DEVICE void merge_down_columns(typename F::summary (&mine)[WIDTH]) {
    constexpr int FIT = MOST_SUMMARY_BYTES / sizeof(typename F::summary);
    constexpr int N = FIT >= WIDTH ? WIDTH : FIT >= 4 ? 4 : FIT >= 2 ? 2 : 1;
#pragma unroll
    for (int w = 0; w < WIDTH; w += N) {
        summaries<F, N> some;
        memcpy(&some, &mine[w], sizeof some);
        some = column_reduce<summaries<F, N>::merge, COLUMN_THREADS<F>>(some);
        memcpy(&mine[w], &some, sizeof some);
    }
}

template <typename F, int WIDTH>
__global__ void __launch_bounds__(COLUMN_THREADS<F>,
                                  blocks_that_fit(COLUMN_THREADS<F>, WIDTH *F::INPUTS > 4 ? 1 : 2))
    rows_as_columns(operands_of<F> rows, F formula, strands all) {
    typedef typename F::element T;
    constexpr int AT_ONCE = columns_rung::at_once(F::INPUTS);
    int64_t strand = min((int64_t)blockIdx.x * blockDim.x + threadIdx.x, all.count - 1);
    bool active = strand == (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int64_t length = active ? all.length : 0;
    int height = blockDim.y;
    uint64_t batch = strand;
    int64_t column = divide(batch, all.per_batch) * WIDTH;
    auto address = [&](row_operand<T> operand, int64_t first, int s) {
        return operand.data + batch * operand.batch + column + first * operand.step +
               s * (height * operand.step);
    };
#pragma unroll
    for (int s = 0; s < AT_ONCE; s++)
        for (int i = 0; i < F::INPUTS; i++)
            if (threadIdx.y + s * height < length) prefetch(address(rows.in[i], threadIdx.y, s));
    wait_for_earlier_kernels();

    chunk loaded[AT_ONCE][F::INPUTS];
    auto load_from = [&](int64_t first) {
        int count = 0;
#pragma unroll
        for (int s = 0; s < AT_ONCE; s++) {
            bool inside = first + s * height < length;
#pragma unroll
            for (int i = 0; i < F::INPUTS; i++)
                loaded[s][i] = inside ? load_step<T, WIDTH>(address(rows.in[i], first, s)) : chunk{};
            count += inside;
        }
        return count;
    };
    auto point_at = [&](int64_t first, int s, int w) {
        point at = {.base = first, .offset = s * height};
#pragma unroll
        for (int i = 0; i < F::INPUTS; i++) at.in[i] = unpack<T>(loaded[s][i]).at[w];
        for (int v = 0; v != F::VECTORS; v++) at.vector[v] = element_of(rows.vector[v], first + at.offset);
        return at;
    };

    decltype(formula.begin(0)) given[WIDTH];
    typename F::summary mine[WIDTH];
#pragma unroll
    for (int w = 0; w < WIDTH; w++) given[w] = formula.begin(strand * WIDTH + w), mine[w] = F::nothing();
    int64_t last = -1;
    int used = 0;
    for (int64_t first = threadIdx.y; first < length; first += AT_ONCE * height) {
        used = load_from(last = first);
#pragma unroll
        for (int w = 0; w < WIDTH; w++) {
            point points[AT_ONCE];
#pragma unroll
            for (int s = 0; s < AT_ONCE; s++) points[s] = point_at(first, s, w);
            auto share = scattered_share<AT_ONCE>(used, [&](int s) { return points[s]; });
            mine[w] = F::merge(mine[w], formula.summarise(given[w], share));
        }
    }

    merge_down_columns<F>(mine);
    decltype(formula.finish(given[0], mine[0], false)) outcomes[WIDTH];
#pragma unroll
    for (int w = 0; w < WIDTH; w++)
        outcomes[w] = formula.finish(given[w], mine[w], active && threadIdx.y == 0);

    if constexpr (F::OUTPUTS > 0)
        for (int64_t first = last; first >= 0; first -= AT_ONCE * height) {
            if (first != last) used = load_from(first);
#pragma unroll
            for (int s = 0; s < AT_ONCE; s++) {
                if (s >= used) continue;
                floats<T> results[F::OUTPUTS];
#pragma unroll
                for (int w = 0; w < WIDTH; w++) {
                    float out[F::OUTPUTS];
                    formula.write(outcomes[w], point_at(first, s, w), out);
                    for (int o = 0; o < F::OUTPUTS; o++) results[o].at[w] = out[o];
                }
                for (int o = 0; o < F::OUTPUTS; o++)
                    if (rows.out[o].data) store_step<T, WIDTH>(address(rows.out[o], first, s), results[o]);
            }
        }
}

// Where the GPU is full anyway, small blocks lose less at their barriers, and a thread should have a full
// load.
static inline void use_smaller_blocks(strands &all, int depth, int sms) {
    constexpr int MANY_BLOCKS_PER_SM = 2, FEWEST_THREADS = 128, NARROWEST = 16;
    if (all.blocks < MANY_BLOCKS_PER_SM * sms) return;
    unsigned height = all.threads.y;
    if (height > 1 && height * depth > all.length) height /= 2;
    all.threads = {min(all.threads.x, max(FEWEST_THREADS / height, (unsigned)NARROWEST)), height};
    all.blocks = ceil_div(all.count, all.threads.x);
}

template <typename F>
void columns_rung::run(const uw_job *job, const operands_of<F> &rows, const F &formula) {
    if constexpr (!LOADS_LAST_INPUT<F>) {
        constexpr int WIDE = PER_CHUNK<typename F::element>;
        bool chunks = rows.shape.x->shape[1] % WIDE == 0;
        for (int i = 0; i < F::INPUTS + F::OUTPUTS; i++) {
            auto operand = i < F::INPUTS ? rows.in[i] : rows.out[i - F::INPUTS];
            chunks &= !phase_of(operand.data) && operand.batch % WIDE == 0 && operand.step % WIDE == 0;
        }
        strands all =
            strands_of(rows.shape.x, chunks ? WIDE : 1, COLUMN_THREADS<F>, at_once(F::INPUTS), job->gpu.sms);
        if (chunks) use_smaller_blocks(all, at_once(F::INPUTS), job->gpu.sms);
        launch(job, chunks ? rows_as_columns<F, WIDE> : rows_as_columns<F, 1>, {all.blocks, all.threads},
               rows, formula, all);
    }
}
