// One block for each row leaves most of the GPU idle, and reads the row many times. Here the whole GPU reads
// it once, and each warp leaves a note on its stretch. A second kernel, with a block for each row, decides
// from the notes, and goes back only to the stretches that they show to matter.
#include "rejection.cuh"
#include "stretch.cuh"

constexpr int SURVEY_WARPS = 4, SURVEY_THREADS = SURVEY_WARPS * WARP, MOST_THREADS = 512;
constexpr int POOL = 2048; // candidates for top-k that shared memory holds

template <typename T>
__global__ void __launch_bounds__(SURVEY_THREADS, blocks_that_fit(SURVEY_THREADS, 10))
    survey(batch b, const T *logits, note *notes, uint32_t stretches) {
    uint32_t blocks_per_row = (stretches + SURVEY_WARPS - 1) / SURVEY_WARPS,
             row = blockIdx.x / blocks_per_row;
    uint32_t stretch = blockIdx.x % blocks_per_row * SURVEY_WARPS + threadIdx.x / WARP;
    wait_for_earlier_kernels();
    if (stretch >= stretches) return;
    float values[PER_LANE];
    load_stretch(values, logits + row * b.pitch, b.vocabulary, stretch);
    rules how = rules_of(b, row);

    place top = top_of_stretch<T>(values, stretch);
    note seen = {top, top, 0};
    if (how.temperature > 0 && !how.top_k) {
        if (how.top_p < 1) {
#pragma unroll
            for (float logit : values) seen.weight += weight_of(how, logit, value_in(top));
            seen.weight = warp_reduce<plus<float>>(seen.weight);
        }
#pragma unroll
        for (int i = 0; i < PER_LANE; i++) values[i] = score_of(how, values[i], token_of<T>(stretch, i));
        seen.winner = top_of_stretch<T>(values, stretch);
    }
    if (threadIdx.x % WARP == 0) notes[(int64_t)row * stretches + stretch] = seen;
}

template <typename T> struct surveyed_row {
    const T *logits;
    const note *notes;
    uint32_t vocabulary, stretches;
    rules how;
};

// The highest place that `of` makes of any note.
template <typename T, typename Of> DEVICE place highest_of_notes(const surveyed_row<T> &row, Of of) {
    place best = NOWHERE;
    for (uint32_t s = threadIdx.x; s < row.stretches; s += blockDim.x) best = higher(best, of(row.notes[s]));
    return over_block<highest_in_warp>(best);
}

// Visits the logits at or above `floor`, in the stretches whose winner is above `beaten`.
template <typename T, typename Visit>
DEVICE void each_logit(const surveyed_row<T> &row, place floor, Visit visit, place beaten = NOWHERE) {
    visit_stretches(
        row.logits, row.vocabulary, row.notes,
        [&](const note &n) { return n.top >= floor && n.winner > beaten; },
        [&](float logit, uint32_t token) {
            if (!(logit < value_in(floor)) && place_of(logit, token) >= floor)
                visit(place_of(logit, token), logit);
        });
}

// The k best stretches have k logits at or above the least of their tops, so the row's top k are up there
// too. Few others are, and they all go to shared memory. If they do not fit, each pass reads the row.
template <typename T> DEVICE place draw_with_top_k(const surveyed_row<T> &row, float top) {
    __shared__ place pool[POOL];
    __shared__ uint32_t pooled;
    uint32_t count = POOL + 1;
    place bound = NOWHERE;
    if (row.how.top_k <= row.stretches) {
        if (threadIdx.x == 0) pooled = 0;
        bound = floor_of_top(row.how.top_k, [&](place floor, auto visit) {
            for (uint32_t s = threadIdx.x; s < row.stretches; s += blockDim.x)
                if (row.notes[s].top >= floor) visit(row.notes[s].top, 0.0f);
        });
        each_logit(row, bound, [&](place at, float) {
            uint32_t slot = atomicAdd(&pooled, 1);
            if (slot < POOL) pool[slot] = at;
        });
        __syncthreads();
        count = pooled;
    }
    return draw(row.logits, row.how, top, [&](place floor, auto visit) {
        if (count > POOL) return each_logit(row, higher(floor, bound), visit);
        for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
            if (pool[i] >= floor) visit(pool[i], value_in(pool[i]));
    });
}

// A stretch's winner still stands if it is above the floor. Only a stretch whose fallen winner beat all of
// those can hold a better one.
template <typename T> DEVICE place redraw(const surveyed_row<T> &row, place floor) {
    place standing = highest_of_notes(row, [&](const note &n) {
        uint32_t token = token_in(n.winner);
        return n.top >= floor && place_of(row.logits[token], token) >= floor ? n.winner : NOWHERE;
    });
    auto each = [&](place from, auto visit) { each_logit(row, from, visit, standing); };
    return higher(standing, winner_from(floor, row.how, each));
}

// Of the stretches that reach above a place: the mass of their tops, or of all their logits.
template <typename T>
DEVICE mass mass_of_notes(const surveyed_row<T> &row, place above, float top, bool whole) {
    mass sum = 0;
    for (uint32_t s = threadIdx.x; s < row.stretches; s += blockDim.x) {
        note n = row.notes[s];
        if (n.top > above) sum += as_mass(weight_of(row.how, value_in(n.top), top) * (whole ? n.weight : 1));
    }
    return over_block<total_in_warp>(sum);
}

// This may be the whole row, so it is kept to a few instructions a logit. The row's top is finite.
template <typename T> DEVICE mass mass_above(const surveyed_row<T> &row, place drawn, float top) {
    float tie = value_in(drawn), below_tie = nextafterf(tie, -INFINITY), sum = 0;
    visit_stretches(
        row.logits, row.vocabulary, row.notes, [&](const note &n) { return n.top > drawn; },
        [&](float logit, uint32_t token) {
            float weight = weight_of(row.how, logit, top);
            if (logit > (token < token_in(drawn) ? below_tie : tie)) sum += weight;
        });
    return over_block<total_in_warp>(as_mass(sum));
}

// The mass above a token is at least that of the tops above it, and at most that of their whole stretches.
// Where the distribution is peaked, that nearly always settles whether it is kept.
template <typename T> DEVICE place draw_with_top_p(const surveyed_row<T> &row, float top) {
    mass limit = mass_limit(row.how, mass_of_notes(row, NOWHERE, top, true));
    auto draw_from = [&](place floor) {
        return floor == NOWHERE ? highest_of_notes(row, [](const note &n) { return n.winner; })
                                : redraw(row, floor);
    };
    return first_kept(row.logits, NOWHERE, draw_from, [&](place drawn) {
        return mass_of_notes(row, drawn, top, true) < limit ||
               (mass_of_notes(row, drawn, top, false) < limit && mass_above(row, drawn, top) < limit);
    });
}

template <typename T>
__global__ void __launch_bounds__(MOST_THREADS, blocks_that_fit(MOST_THREADS, 2))
    decide(batch b, const T *logits, const note *notes, uint32_t stretches) {
    wait_for_earlier_kernels();
    notes += (int64_t)blockIdx.x * stretches;
    // This load overlaps those of the rules.
    place winner = threadIdx.x < stretches ? notes[threadIdx.x].winner : NOWHERE;
    surveyed_row<T> row = {logits + blockIdx.x * b.pitch, notes, b.vocabulary, stretches,
                           rules_of(b, blockIdx.x)};
    if (row.how.top_k || row.how.top_p < 1) {
        float top = value_in(highest_of_notes(row, [](const note &n) { return n.top; }));
        winner = row.how.top_k ? draw_with_top_k(row, top) : draw_with_top_p(row, top);
    } else {
        for (uint32_t s = threadIdx.x + blockDim.x; s < stretches; s += blockDim.x)
            winner = higher(winner, notes[s].winner);
        winner = over_block<highest_in_warp>(winner);
    }
    write_token(b, blockIdx.x, winner);
}

static size_t scratch_bytes(const uw_job *job) {
    batch b = batch_of(job);
    return bytes_to_penalise(job) + b.rows * ceil_div(b.vocabulary, STRETCH) * sizeof(note);
}

template <typename T> static void run(const uw_job *job) {
    uw_job penalised;
    job = after_penalty(job, &penalised);
    batch b = batch_of(job);
    uint32_t stretches = ceil_div(b.vocabulary, STRETCH);
    unsigned threads = WARP * power_of_two_for(stretches, MOST_THREADS / WARP);
    const T *logits = data<T>(job, LOGITS);
    note *notes = (note *)job->scratch;
    launch(job, survey<T>, {b.rows * ceil_div(stretches, SURVEY_WARPS), SURVEY_THREADS}, b, logits, notes,
           stretches);
    launch(job, decide<T>, {b.rows, threads}, b, logits, notes, stretches);
}

RUNG(sample_survey) = {
    .name = "survey",
    .idea = "the whole GPU reads each row once, and leaves notes that say which parts matter",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_STRIDED, UW_ROWS},
    .scratch_bytes = scratch_bytes,
    .launch = EACH_FLOAT(run),
};
