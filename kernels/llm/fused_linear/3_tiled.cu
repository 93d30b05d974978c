// With 64 rows, x no longer fits a block, and blocks of a few weight rows would each read all of it from L2:
// far more bytes than the weights. So here a block takes 64 pairs, and x streams through the ring beside
// them. That leaves too few tiles for the SMs, so the blocks of a cluster share out a tile's K. Then they
// share out its rows of x, eight at a time, and send each other their sums.
//
// One warpgroup multiplies the pairs' low rows and their high rows apart, so a thread gets both sums of a
// pair. As before, the weights' part of each stage is requested before the kernel waits for x.
#include "device/ptx/wgmma_registers.cuh"
#include "norms.cuh"
#include "stages.cuh"
#include "weights.cuh"

constexpr int THREADS = WARPGROUP + WARP, TILE_PAIRS = 64, ROWS = 64, EIGHTS = ROWS / 8, MOST_SHARES = 8;
constexpr int BOX_BYTES = 64 * UW_BOX_BYTES, EIGHT_BYTES = 2 * WARPGROUP * sizeof(float4);
static_assert(TILE_PAIRS == FREE_SPAN);

// A stage has 128 bytes of each low row, the same of each high row, and the one or two boxes of x that they
// meet.
template <typename W> constexpr int STAGE_BYTES = (2 + X_CHUNKS<W>)*BOX_BYTES;

struct plan {
    int stages, steps, shares, row_groups;
    int run; // pairs whose rows are neighbours, and so come in one box
};

struct work {
    int first_pair, first_row, rank, first_step, steps;
};

struct tile_sums {
    float of[2][EIGHTS][4]; // low rows, and high rows
};

// A lane for each box of weights.
template <typename T, typename W>
DEVICE void produce(const layer<T> &l, const plan &p, work w, const CUtensorMap *weights,
                    const CUtensorMap *x, cursor at, uint32_t ring) {
    constexpr int STEP = UW_BOX_BYTES / sizeof(W);
    int lane = threadIdx.x % WARP, place = lane * p.run;
    int row = rows_of_pair(l, w.first_pair + place % TILE_PAIRS).low + place / TILE_PAIRS * l.span;
    uint64_t policy = read_once();
    auto request_weights = [&](cursor c, int step) {
        if (lane == 0) mbarrier_arrive_expecting(full(c), STAGE_BYTES<W>);
        __syncwarp();
        if (place < 2 * TILE_PAIRS)
            tma_load_box(ring + c.stage * STAGE_BYTES<W> + place * UW_BOX_BYTES, weights,
                         (w.first_step + step) * STEP, row, full(c), policy);
    };

    if (lane == 0) tma_prefetch_map(x);
    int early = min(p.stages, w.steps);
#pragma unroll 1
    for (cursor c = at; c.lap == 0 && c.stage < early; advance(c)) request_weights(c, c.stage);
    wait_for_earlier_kernels();
#pragma unroll 1
    for (int step = 0; step < w.steps; step++, advance(at)) {
        if (step >= early) {
            wait_until_empty(at);
            request_weights(at, step);
        }
        if (lane < X_CHUNKS<W>)
            tma_load(ring + at.stage * STAGE_BYTES<W> + (2 + lane) * BOX_BYTES, x,
                     (w.first_step + step) * STEP + lane * UW_BOX_BYTES / (int)sizeof(T), w.first_row,
                     full(at));
    }
}

// FP8 weights pass through registers to be widened, a few steps of 16 along K at a time.
template <typename T> DEVICE void multiply_fp8(tile_sums &sums, const char *stage) {
    constexpr int AT_ONCE = 2;
    int lane = threadIdx.x % WARP, row = threadIdx.x / WARP * 16 + lane / 4;
#pragma unroll 1
    for (int first = 0; first < UW_BOX_BYTES / 16; first += AT_ONCE) {
        four_fragments a[2 * AT_ONCE];
#pragma unroll
        for (int i = 0; i < 8 * AT_ONCE; i++) {
            int half = i / 4 % 2,
                offset = swizzled_offset(row + i % 2 * 8, first + i / 8) + i % 4 / 2 * 8 + lane % 4 * 2;
            a[i / 4].at[i % 4] = widen_pair<T, 0>(*(const uint16_t *)(stage + half * BOX_BYTES + offset));
        }
        wgmma_operands(a);
        wgmma_begin();
        uint32_t x = shared_address(stage) + (2 + first / 4) * BOX_BYTES + first % 4 * 32;
#pragma unroll
        for (int i = 0; i < 2 * AT_ONCE; i++)
            wgmma_from_registers<T, true>(sums.of[i % 2], a[i], wgmma_descriptor(x + i / 2 * 32, 0), true);
        wgmma_commit();
        wgmma_wait<0>();
    }
}

template <typename T> DEVICE void multiply_halves(tile_sums &sums, uint32_t stage) {
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < 2 * UW_BOX_BYTES / 32; i++)
        wgmma<T, true, true>(sums.of[i % 2], wgmma_descriptor(stage + i % 2 * BOX_BYTES + i / 2 * 32, 0),
                             wgmma_descriptor(stage + 2 * BOX_BYTES + i / 2 * 32, 0));
    wgmma_commit();
    wgmma_wait<0>(); // handing the stage back soon matters more than keeping the tensor cores busy
}

struct exchange {
    uint64_t rings_free, sums_landed;
};

// Each eight rows go to the block whose turn it is, where the ring was: [its turn][sender][low,
// high][thread].
DEVICE void send_sums(const plan &p, work w, int eights, const tile_sums &sums, exchange *barriers,
                      float4 *ring) {
    int lane = threadIdx.x % WARP;
    if (p.shares > 1) {
        if (lane < p.shares)
            mbarrier_arrive_in_cluster(address_in_block(shared_address(&barriers->rings_free), lane));
        mbarrier_wait(shared_address(&barriers->rings_free), 0);
    } else {
        consumers_sync<WARPGROUP>();
    }
    int owner = 0;
    float4 *to = ring + w.rank * 2 * WARPGROUP + threadIdx.x;
#pragma unroll
    for (int eight = 0; eight < EIGHTS; eight++) {
        if (eight >= eights) break;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float(&four)[4] = sums.of[half][eight];
            if (p.shares > 1)
                send_four_to_block(owner, shared_address(to + half * WARPGROUP), four,
                                   shared_address(&barriers->sums_landed));
            else
                to[half * WARPGROUP] = {four[0], four[1], four[2], four[3]};
        }
        if (++owner == p.shares) owner = 0, to += p.shares * 2 * WARPGROUP;
    }
}

DEVICE void add_four(float (&sums)[4], float4 four) {
    sums[0] += four.x, sums[1] += four.y, sums[2] += four.z, sums[3] += four.w;
}

// Of each eight rows, a thread has two, for two pairs.
template <ending ENDS, typename T>
DEVICE void finish_rows(const layer<T> &l, const plan &p, work w, int eights, const pair_plan<T> (&pairs)[2],
                        exchange *barriers, const float4 *parts) {
#pragma unroll 1
    for (int eight = w.rank; eight < eights; eight += p.shares) {
        int row = w.first_row + 8 * eight + threadIdx.x % 4 * 2;
        row_operands<T> operands[4];
#pragma unroll
        for (int i = 0; i < 4; i++) operands[i] = load_for_row(l, ENDS, pairs[i / 2], row + i % 2);
        float low[4] = {}, high[4] = {};
        if (p.shares > 1) mbarrier_wait(shared_address(&barriers->sums_landed), 0);
#pragma unroll 2
        for (int sender = 0; sender < p.shares; sender++, parts += 2 * WARPGROUP) {
            add_four(low, parts[threadIdx.x]);
            add_four(high, parts[WARPGROUP + threadIdx.x]);
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            finish_pair(l, ENDS, pairs[i / 2], row + i % 2, operands[i], {low[i], high[i]});
    }
}

template <typename T, typename W>
DEVICE void consume(const layer<T> &l, const plan &p, work w, int eights, cursor at, exchange *barriers,
                    char *ring) {
    int number = w.first_pair + threadIdx.x / WARP * 16 + threadIdx.x % WARP / 4;
    pair_plan<T> pairs[] = {plan_pair(l, l.ends, number), plan_pair(l, l.ends, number + 8)};
    wait_for_earlier_kernels();
    tile_sums sums;
    wgmma_clear(sums.of[0]), wgmma_clear(sums.of[1]);
#pragma unroll 1
    for (int step = 0; step < w.steps; step++, advance(at)) {
        wait_until_full(at);
        if constexpr (sizeof(W) == 1)
            multiply_fp8<T>(sums, ring + at.stage * STAGE_BYTES<W>);
        else
            multiply_halves<T>(sums, shared_address(ring) + at.stage * STAGE_BYTES<W>);
        release(at);
    }
    wgmma_results(sums.of[0]), wgmma_results(sums.of[1]);
    send_sums(p, w, eights, sums, barriers, (float4 *)ring);
    if (l.ends == PLAIN) finish_rows<PLAIN>(l, p, w, eights, pairs, barriers, (float4 *)ring);
    if (l.ends == SWIGLU) finish_rows<SWIGLU>(l, p, w, eights, pairs, barriers, (float4 *)ring);
    if (l.ends == HEADS) finish_rows<HEADS>(l, p, w, eights, pairs, barriers, (float4 *)ring);
}

template <typename T, typename W>
__global__ void __launch_bounds__(THREADS, 2)
    fused_linear_tiled(const __grid_constant__ layer<T> l, plan p,
                       const __grid_constant__ CUtensorMap weights, const __grid_constant__ CUtensorMap x) {
    ONLY_SM90(); // elsewhere this traps, and the rest is not compiled
    extern __shared__ __align__(BOX_ALIGNMENT) char ring[];
    __shared__ exchange barriers;
    let_next_kernel_start();
    int cluster = blockIdx.x / p.shares, rank = blockIdx.x % p.shares, first_step = p.steps * rank / p.shares;
    work w = {cluster / p.row_groups * TILE_PAIRS, cluster % p.row_groups * ROWS, rank, first_step,
              p.steps * (rank + 1) / p.shares - first_step};
    int eights = min(EIGHTS, (l.rows - w.first_row + 7) / 8),
        turns = (eights - rank + p.shares - 1) / p.shares;
    if (threadIdx.x == 0) {
        mbarrier_init(shared_address(&barriers.rings_free), p.shares * WARPGROUP / WARP);
        mbarrier_init(shared_address(&barriers.sums_landed), 1);
        mbarrier_arrive_expecting(shared_address(&barriers.sums_landed), turns * p.shares * EIGHT_BYTES);
    }
    cursor at = open_stages(p.stages, WARPGROUP);
    if (p.shares > 1) cluster_arrive(), cluster_wait();
    if (!l.settled) wait_for_earlier_writes();
    if (uniform_warp_number() < WARPGROUP / WARP)
        consume<T, W>(l, p, w, eights, at, &barriers, ring);
    else
        produce<T, W>(l, p, w, &weights, &x, at, shared_address(ring));
}

template <typename T> static void run(const uw_job *job) {
    run_layer<T>(job, [&]<typename W>(layer<T> &l, W) {
        constexpr int FEWEST_STEPS = 2;
        normalise_first(job, l);
        plan p = {.steps = (int)ceil_div(l.k * sizeof(W), UW_BOX_BYTES),
                  .row_groups = (int)ceil_div(l.rows, ROWS)};
        p.run = l.ends == HEADS ? min(l.span & -l.span, TILE_PAIRS) : TILE_PAIRS;
        int64_t clusters = ceil_div(l.pairs, TILE_PAIRS) * p.row_groups;
        // A block with no step of its own still has its turn at finishing rows.
        int most = min(MOST_SHARES, max(p.steps / FEWEST_STEPS, min(l.rows, ROWS) / 8));
        for (p.shares = 1; 2 * p.shares <= most && clusters * 2 * p.shares <= job->gpu.sms;) p.shares *= 2;
        size_t bytes = room_of(job, clusters <= job->gpu.sms);
        // Several groups of rows take long enough that a deep ring gains more than the next kernel's early
        // start.
        if (p.row_groups > 1 && clusters <= job->gpu.sms) bytes = MOST_STAGES * STAGE_BYTES<T>;
        p.stages = bytes / STAGE_BYTES<W>;
        uw_tensor x = uw_matrix((void *)l.x, job->dtype, l.rows, l.k);
        x.strides[0] = l.x_pitch;
        launch(job, fused_linear_tiled<T, W>,
               {clusters * p.shares, THREADS, bytes, p.shares > 1 ? p.shares : 0}, l, p,
               uw_tensor_map(job, &job->tensors[WEIGHT], p.run), uw_tensor_map(job, &x, ROWS));
    });
}

static const char *objection(const uw_job *job) {
    const uw_tensor *frequencies = &job->tensors[FREQUENCIES];
    if (job->tensors[X].shape[1] == 0) return "K is 0";
    bool cuts_boxes = frequencies->dtype && !job->tensors[HEAD_NORMS].dtype && frequencies->shape[0] % 8;
    return cuts_boxes ? "head_dim is not a multiple of 16" : nullptr;
}

RUNG(fused_linear_tiled) = {
    .name = "tiled",
    .idea = "tall tiles of weights share each read of x, and a cluster shares out their K",
    .architectures = UW_SM90,
    .layouts = LINEAR_LAYOUTS(UW_ALIGNED),
    .objection = objection,
    .scratch_bytes = scratch_for_norms,
    .launch = EACH_HALF(run),
};
