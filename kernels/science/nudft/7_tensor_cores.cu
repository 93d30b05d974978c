// The mirrored product is real, so the tensor cores can take it. Each operand is split into a high and a low
// f16, and three products keep f32's accuracy. The right operand is the same for many blocks, so it is
// written once (stages.cuh), and one thread streams it through a ring. The left operand never touches memory:
// each thread works out its own fragments. While one warpgroup does that, the other has the tensor cores.
#include "device/gemm/ring.cuh"
#include "device/ptx/tma_runs.cuh"
#include "device/ptx/wgmma.cuh"
#include "device/ptx/wgmma_registers.cuh"
#include "parts.cuh"
#include "stages.cuh"

constexpr int CONSUMERS = 2, THREADS = (CONSUMERS + 1) * WARPGROUP, STAGES = 6;
constexpr int TILES = TILE_WIDTH / 8, STEPS = BK / 16; // of a warp's sums, and of wgmma in a stage
constexpr int NOTE_BYTES = sizeof(stage::notes);
typedef ring<TILE_WIDTH, TILE_WIDTH, STAGES> Ring;
constexpr int SHARED_BYTES = STAGES * sizeof(stage) + Ring::BARRIER_BYTES;

DEVICE uint32_t address_of_notes(Ring r) { return r.stages + Ring::BYTES + r.stage * NOTE_BYTES; }
DEVICE const note *notes_of(Ring r) { return (const note *)__cvta_shared_to_generic(address_of_notes(r)); }

// Streams `count` stages to `consume(ring)`, whose every lane must arrive at each stage's `empty`.
template <typename Consume> DEVICE void stream_stages(const stage *next, int64_t count, Consume consume) {
    Ring r = {dynamic_shared_memory(), dynamic_shared_memory() + STAGES * (int)sizeof(stage)};
    int warpgroup = uniform_warp_number() / 4;
    open_ring(r, WARP);
    wait_for_earlier_kernels();
    if (warpgroup == CONSUMERS) {
        shrink_registers_to<PRODUCER_REGISTERS>();
        for (; threadIdx.x % WARPGROUP == 0 && count > 0; count--, next++, advance(r)) {
            wait_until_empty(r);
            mbarrier_arrive_expecting(full(r), sizeof(stage));
            tma_load_run(memory_of(r), next->high, 2 * PART_BYTES, full(r));
            tma_load_run(address_of_notes(r), next->notes, NOTE_BYTES, full(r));
        }
    } else {
        grow_registers_to<CONSUMER_REGISTERS>();
        if (warpgroup == 1) give_turn_to(0);
        consume(r);
        if (warpgroup == 0) wait_for_turn(0); // the last one that it was given
    }
}

// A thread holds rows `upper` and `upper` + 8 of its warp's 16. `pair_at(k)` gives both at one depth.
struct left_operand {
    four_fragments high[STEPS], low[STEPS];
};

DEVICE int upper_row() { return threadIdx.x % WARP / 4; }

template <typename Pair> DEVICE void work_out(left_operand &a, Pair pair_at) {
#pragma unroll
    for (int i = 0; i < 2 * STEPS; i++) {
        int k = 8 * i + 2 * (threadIdx.x % 4), at = i % 2 * 2;
        float2 first = pair_at(k), second = pair_at(k + 1);
        split_pair(first.x, second.x, a.high[i / 2].at[at], a.low[i / 2].at[at]);
        split_pair(first.y, second.y, a.high[i / 2].at[at + 1], a.low[i / 2].at[at + 1]);
    }
    wgmma_operands(a.high);
    wgmma_operands(a.low);
}

// The tensor cores cut their sums off rather than round them. So the small products come first, and the CUDA
// cores take the sums over after every COUNT stages. The warpgroups take turns: left alone, they would share
// the tensor cores, finish together, and leave them idle together.
template <int COUNT> DEVICE void multiply(float (&sums)[TILES][4], left_operand *a, const Ring *from) {
    auto product = [&](four_fragments left, int i, int part, bool adds) {
        uint64_t right = wgmma_descriptor(memory_of(from[i / STEPS]) + part * PART_BYTES, BOX_BYTES);
        wgmma_from_registers<f16, true>(sums, left, right + i % STEPS * 2, adds);
    };
    int warpgroup = threadIdx.x / WARPGROUP;
    wait_for_turn(warpgroup);
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < COUNT * STEPS; i++) {
        product(a[i / STEPS].low[i % STEPS], i, 0, i > 0);
        product(a[i / STEPS].high[i % STEPS], i, 1, true);
    }
#pragma unroll
    for (int i = 0; i < COUNT * STEPS; i++) product(a[i / STEPS].high[i % STEPS], i, 0, true);
    wgmma_commit();
    give_turn_to(1 - warpgroup);
    wgmma_finish(sums);
}

// A warp's 16 rows are the real and then the imaginary parts of 8 lines, so one phasor serves both of a
// thread's rows.
__global__ void __launch_bounds__(THREADS, 1)
    nudft_adjoint(transform t, parts p, const stage *stages, const unsigned *largest, bool adds) {
    share mine = share_of_block(t, p);
    unsigned down = ceil_div(t.lines, TILE_LINES), across = (unsigned)mine.tile / down;
    stream_stages(stages + across * p.steps + mine.first, mine.end - mine.first, [&](Ring r) {
        int64_t line =
            int64_t((unsigned)mine.tile % down) * TILE_LINES + threadIdx.x / WARP * 8 + upper_row();
        line_position at = position_of_line(t, line);
        float sums[TILES][4] = {}, totals[TILES][4] = {};
        for (int left = mine.end - mine.first; left > 0; left--, advance(r)) {
            mbarrier_wait(full(r), r.lap);
            left_operand a;
            work_out(a, [&](int k) {
                auto sample = note(notes_of(r)[k]).sample;
                return times(sample.value,
                             hardware_phasor(sample.along_planes * at.plane + sample.along_rows * at.row));
            });
            multiply<1>(sums, &a, &r);
            mbarrier_arrive(empty(r));
#pragma unroll
            for (int i = 0; i < 4 * TILES; i++) totals[i / 4][i % 4] += sums[i / 4][i % 4];
        }
        int exponent = -scaling_of(largest);
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++) {
            unsigned column = across * TILE_WIDTH + i / 2 * 8 + 2 * (threadIdx.x % 4) + i % 2;
            if (line >= t.lines || column >= t.columns) continue;
            float2 &sum = mine.sums[line * t.columns + column];
            sum = plus(scaled({totals[i / 2][i % 2], totals[i / 2][i % 2 + 2]}, exponent),
                       adds ? sum : float2{});
        }
    });
}

// The rows are samples, whose factors for a panel's 128 columns stay in registers while its lines go by. Each
// pair of a thread's sums is one line's complex number, to be turned by that line's factor.
__global__ void __launch_bounds__(THREADS, 1)
    nudft_forward(transform t, parts p, const stage *stages, const unsigned *largest) {
    share mine = share_of_block(t, p);
    stream_stages(stages + 2 * mine.first, 2 * (mine.end - mine.first), [&](Ring r) {
        int64_t sample = mine.tile * TILE_WIDTH + threadIdx.x / WARP * 16 + upper_row();
        frequency f[2] = {load_frequency(t, sample), load_frequency(t, sample + 8)};
        float2 totals[2] = {{f[0].taint, f[0].taint}, {f[1].taint, f[1].taint}};
        float sums[TILES][4] = {};
        for (unsigned step = mine.first, down = ceil_div(t.lines, TILE_LINES); step < mine.end;) {
            unsigned panel = step / down, end = min((unsigned)mine.end, (panel + 1) * down);
            left_operand a[2];
#pragma unroll
            for (int half = 0; half < 2; half++)
                work_out(a[half], [&](int k) {
                    unsigned column = panel * TILE_WIDTH + half * BK + k;
                    return float2{column_factor<float>(t, f[0].along[2], column),
                                  column_factor<float>(t, f[1].along[2], column)};
                });
            for (; step < end; step++) {
                Ring halves[2];
#pragma unroll
                for (int half = 0; half < 2; half++, advance(r)) mbarrier_wait(full(halves[half] = r), r.lap);
                multiply<2>(sums, a, halves);
                mbarrier_arrive(empty(halves[0]));
                float2 subtotals[2] = {};
#pragma unroll
                for (int i = 0; i < 2 * TILES; i++) {
                    line_position at = notes_of(halves[1])[i / 2 * 4 + threadIdx.x % 4].line;
                    add_product(subtotals[i % 2], {sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]},
                                line_factor<float>(t, f[i % 2], at));
                }
                mbarrier_arrive(empty(halves[1]));
#pragma unroll
                for (int i = 0; i < 2; i++) totals[i] = plus(totals[i], subtotals[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            float2 total = scaled(warp_reduce<plus>(totals[i], 4), -scaling_of(largest));
            if (threadIdx.x % 4 == 0 && sample + 8 * i < t.samples) mine.sums[sample + 8 * i] = total;
        }
    });
}

// The workspace holds the parts' sums, the largest input, and then the stages. The adjoint's stages grow with
// the samples, so it takes those in equal passes.
struct plan {
    parts p;
    int64_t stages;
    size_t largest_at, stages_at;
};

static plan plan_of(const uw_job *job) {
    constexpr int MOST_STAGES = 2048, OVERHEAD = 4;
    extents e = extents_of(job);
    int64_t across = ceil_div(e.columns, TILE_WIDTH), panels = across * ceil_div(e.lines, TILE_LINES);
    plan made;
    if (e.is_forward) {
        made.p = cut_into_parts(job, ceil_div(e.samples, TILE_WIDTH), panels, job->gpu.sms, OVERHEAD / 2);
        made.stages = 2 * panels;
    } else {
        int64_t steps = ceil_div(e.samples, BK), passes = ceil_div(steps * across, MOST_STAGES);
        made.p = cut_into_parts(job, panels, ceil_div(steps, passes), job->gpu.sms, OVERHEAD);
        made.stages = across * made.p.steps;
    }
    made.largest_at = bytes_of_parts(job, made.p);
    made.stages_at = ceil_div(made.largest_at + sizeof(uint64_t), UW_BOX_BYTES) * UW_BOX_BYTES;
    return made;
}

static size_t scratch_bytes(const uw_job *job) {
    plan made = plan_of(job);
    return made.stages_at + made.stages * sizeof(stage);
}

static void run(const uw_job *job) {
    transform t = transform_of(job);
    plan made = plan_of(job);
    unsigned *largest = (unsigned *)((char *)job->scratch + made.largest_at);
    stage *stages = (stage *)((char *)job->scratch + made.stages_at);
    uw_grid writers = {made.stages, WRITERS}, grid = {made.p.tiles * made.p.count, THREADS, SHARED_BYTES};
    uw_zero(job, largest, 1);
    launch(job, find_largest, {power_of_two_for(sources_of(t) / 1024, 512), WRITERS}, (const float *)t.x,
           2 * sources_of(t), largest);
    if (t.is_forward) {
        launch(job, stage_image, writers, t, largest, stages);
        launch(job, nudft_forward, grid, t, made.p, stages, largest);
    }
    for (int64_t first = 0; !t.is_forward && first < t.samples; first += made.p.steps * BK) {
        launch(job, stage_columns, writers, t, largest, first, made.p.steps, stages);
        launch(job, nudft_adjoint, grid, t, made.p, stages, largest, first > 0);
    }
    finish_parts<float>(job, t, made.p);
}

static const char *objection(const uw_job *job) {
    constexpr int64_t MOST_BYTES = 1LL << 32;
    if (sources_of(extents_of(job)) == 0) return "there is nothing to multiply";
    return scratch_bytes(job) > MOST_BYTES ? "its operand would take over 4 GiB" : nullptr;
}

RUNG(nudft_tensor_cores) = {
    .name = "tensor_cores",
    .idea = "three f16 products of high and low parts, one operand made in registers",
    .architectures = UW_SM90,
    .shared_bytes = SHARED_BYTES,
    .layouts = NUDFT_LAYOUTS,
    .objection = objection,
    .scratch_bytes = scratch_bytes,
    .launch = ONLY_F32(run),
};
