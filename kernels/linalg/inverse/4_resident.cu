// Every launch of the blocked rung fetches and stores the whole matrix, and the next pivot waits for that. If
// each strip can have an SM, the matrix stays in registers from the first step to the last. The block that
// has the pivot's column leads, and posts the step's multipliers. The others follow as those arrive.
#include "../solve/blocked.cuh"
#include "device/grid_barrier.cuh"

// The multipliers of a thread's rows, as they are posted. Each is stored with its bits inverted, so a word is
// zero until it arrives and needs no flag. That takes one NaN, and another marks the pivot row.
union posting {
    uint32_t codes[ROWS];
    uint64_t words[ROWS / 2];
};

constexpr uint32_t IS_PIVOT_ROW = 1;

DEVICE uint32_t code_of(float multiplier) { return max(~__float_as_uint(multiplier), IS_PIVOT_ROW + 1); }
DEVICE float multiplier_in(uint32_t code) { return code == IS_PIVOT_ROW ? 0 : __uint_as_float(~code); }

// `board` points to this thread's first word.
DEVICE uint64_t *word_of(uint64_t *board, int step, int word) {
    return board + (step * (ROWS / 2) + word) * blockDim.x;
}

DEVICE posting look_for(uint64_t *board, int step) {
    posting seen;
    for (int w = 0; w < ROWS / 2; w++) seen.words[w] = load_relaxed(word_of(board, step, w));
    return seen;
}

// The thread that has the pivot row shows it to the block. Two places take turns, so one barrier is enough.
template <typename IsPivotRow>
DEVICE const float *share_pivot_row(patch &mine, int step, IsPivotRow is_pivot_row) {
    __shared__ __align__(16) float pivot_rows[2][WIDTH];
    float *shared = pivot_rows[step & 1];
    int chosen = -1;
#pragma unroll
    for (int r = 0; r < ROWS; r++) chosen = is_pivot_row(r) ? r : chosen;
    if (chosen >= 0) publish_pivot_row<WIDTH>(mine, chosen, step, shared);
    __syncthreads();
    return shared;
}

DEVICE void follow(patch &mine, uint64_t *board, int first, int end) {
    posting next = {};
#pragma unroll 1
    for (int step = first; step < end; step++) {
        posting now = next;
        while (!now.codes[0] || !now.codes[2]) now = look_for(board, step);
        next = look_for(board, min(step + 1, end - 1));

        const float *pivot_row =
            share_pivot_row(mine, step, [&](int r) { return now.codes[r] == IS_PIVOT_ROW; });
        floats<float> multipliers;
        for (int r = 0; r < ROWS; r++) multipliers.at[r] = multiplier_in(now.codes[r]);
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            mine.columns[j] = less_multiples(mine.columns[j], multipliers, pivot_row[j]);
    }
}

// The columns move up as in registers.cuh, so after 16 steps the inverse's have replaced them all.
DEVICE void lead(patch &mine, uint64_t *board, const sheet &s, int first) {
#pragma unroll 1
    for (int step = first; step < first + WIDTH; step++) {
        unsigned best = 0;
        for (int r = 0; r < ROWS; r++) best = max(best, bid(mine.columns[0].at[r], mine.tags[r]));
        int chosen = row_of_bid(highest_in_block(best)), own = chosen - threadIdx.x * ROWS;
        const float *pivot_row = share_pivot_row(mine, step, [&](int r) { return r == own; });

        posting found;
        floats<float> multipliers, freed;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            float multiplier = quotient(mine.columns[0].at[r], pivot_row[0]);
            multipliers.at[r] = r == own ? 0 : multiplier;
            freed.at[r] = r == own ? 1 : -multiplier;
            found.codes[r] = r == own ? IS_PIVOT_ROW : code_of(multiplier);
        }
        for (int w = 0; w < ROWS / 2; w++) store_relaxed(word_of(board, step, w), found.words[w]);
#pragma unroll
        for (int j = 1; j < WIDTH; j++)
            mine.columns[j - 1] = less_multiples(mine.columns[j], multipliers, pivot_row[j]);
        mine.columns[WIDTH - 1] = freed;

        if (threadIdx.x != 0) continue;
        s.tags[chosen] = step, s.pivot_rows[step] = chosen, s.pivots[step] = pivot_row[0];
        if (pivot_row[0] == 0) *s.info = step + 1; // all later pivots are NaN
    }
}

[[maybe_unused]] DEVICE void invert_strip(const sheets &all, uint64_t *boards) {
    uint32_t strip = blockIdx.x, matrix = divide(strip, all.matrices);
    sheet s = sheet_of(all, matrix);
    uint64_t *board = word_of(boards + threadIdx.x, matrix * s.size, 0);
    int row = threadIdx.x * ROWS;
    patch mine;
    load_patch(mine, strip_of(s, strip), nullptr, row, 0, row < s.size);
    for (int r = 0; r < ROWS; r++) mine.tags[r] = mine.exists ? first_tag(row + r) : 0;

    follow(mine, board, 0, strip * WIDTH);
    lead(mine, board, s, strip * WIDTH);
    follow(mine, board, (strip + 1) * WIDTH, s.size);
    store_patch(mine, strip_of(s, strip), 0);
}

__global__ void __launch_bounds__(MOST_THREADS, 1) invert_resident(sheets all, uint64_t *boards) {
    SINCE_SM80(invert_strip(all, boards));
}

static int64_t words_on_boards(const uw_job *job) {
    sheets all = sheets_for(job, INVERT);
    return all.matrices.value * all.size * threads_per_strip(all) * (ROWS / 2);
}

static size_t scratch_bytes(const uw_job *job) {
    return bytes_of_sheets<INVERT>(job) + words_on_boards(job) * sizeof(uint64_t);
}

static const char *objection(const uw_job *job) {
    const int64_t *shape = job->tensors[A].shape;
    if (shape[1] == 0 || shape[1] > MOST_THREADS * ROWS) return "it needs 1 to 2048 rows";
    bool fits = shape[0] == 0 || shape[0] * sheets_for(job, INVERT).strips <= job->gpu.sms;
    return fits ? nullptr : "there are more strips of 16 columns than SMs";
}

static void run(const uw_job *job) {
    uint64_t *boards = (uint64_t *)((char *)job->scratch + bytes_of_sheets<INVERT>(job));
    uw_zero(job, boards, words_on_boards(job));
    on_sheets<INVERT>(job, [&](sheets all, int64_t matrices) {
        launch_together(job, invert_resident, {matrices * all.strips, threads_per_strip(all)}, all, boards);
    });
}

RUNG(inverse_resident) = {
    .name = "resident",
    .idea = "one launch, with the matrix in the registers of the whole GPU",
    .architectures = UW_SINCE_SM80,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = ONLY_F32(run),
};
