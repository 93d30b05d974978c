// The rung before asks for its first weight only when the kernel before has ended, and memory idles at both
// ends of every launch. But the weights do not depend on x. Here a producer warp streams them through a ring
// from the moment that the block starts, which may be several kernels early.
//
// A block owns a run of tiles, each of four pairs. It keeps all of x, up to 4 rows, in shared memory, and
// normalises it there. Each consumer warp multiplies an eighth of every stage on the tensor cores. After a
// round of eight tiles the warps meet, and each finishes one.
#include "device/ptx/cp_async.cuh"
#include "device/ptx/mma.cuh"
#include "norms.cuh"
#include "stages.cuh"
#include "weights.cuh"

constexpr int CONSUMER_WARPS = 8, CONSUMERS = CONSUMER_WARPS * WARP, THREADS = CONSUMERS + WARP;
constexpr int MOST_ROWS = 4, TILE_PAIRS = 4, TILE_ROWS = 2 * TILE_PAIRS;

// A stage has a piece of each row of a tile. A quarter warp reads 64 bytes from each of two rows, so the
// pitch puts those in different banks.
constexpr int PIECE_BYTES = 2048, PIECE_PITCH = PIECE_BYTES + 64, STAGE_BYTES = TILE_ROWS * PIECE_PITCH;
constexpr int CHUNKS_A_LANE = PIECE_BYTES / sizeof(chunk) / (CONSUMER_WARPS * TILE_PAIRS);

constexpr int COPY_GAP = CONSUMERS * sizeof(chunk);

// A number comes in parts, one from each warp. The sums are [row of x][tile of the round][row of the
// tile][warp].
constexpr int BY_WARP = CONSUMER_WARPS * sizeof(float), SUMS_OF_ROW = CONSUMER_WARPS * TILE_ROWS * BY_WARP;

struct plan {
    int tiles, stages;
    int x_pitch, x_at, sums_at; // in shared memory, which has the ring, x, the norm's weight, and the sums
};

struct tile_run {
    int first, end;
};

template <typename T> DEVICE const char *row_of_tile(const layer<T> &l, int tile, int row) {
    row_pair pair = rows_of_pair(l, min(tile * TILE_PAIRS + row / 2, l.pairs - 1));
    return l.weight + (row % 2 ? pair.high : pair.low) * l.weight_pitch;
}

// A lane for each row of a tile.
template <typename T>
DEVICE void produce(const layer<T> &l, tile_run tiles, int row_bytes, cursor at, uint32_t ring) {
    int lane = threadIdx.x % WARP;
    uint64_t policy = read_once();
#pragma unroll 1
    for (int tile = tiles.first; tile < tiles.end; tile++) {
        const char *row = row_of_tile(l, tile, lane % TILE_ROWS);
#pragma unroll 1
        for (int offset = 0; offset < row_bytes; offset += PIECE_BYTES, advance(at)) {
            int bytes = min(PIECE_BYTES, row_bytes - offset);
            wait_until_empty(at);
            if (lane == 0) mbarrier_arrive_expecting(full(at), TILE_ROWS * bytes);
            __syncwarp();
            if (lane < TILE_ROWS)
                tma_load_run(ring + at.stage * STAGE_BYTES + lane * PIECE_PITCH, row + offset, bytes,
                             full(at), policy);
        }
    }
}

// `to` and `from` are this thread's first chunk, and `bytes` what is left of the row from there.
DEVICE void request_row(uint32_t to, const char *from, int bytes) {
#pragma unroll 1
    for (int at = 0; at < bytes; at += COPY_GAP) copy_chunk_async(to + at, from + at);
}

// Multiplies this thread's chunks of a row by the norm's weight and `rstd`, and gives their sum of squares
// before.
template <typename T>
DEVICE float weigh_row(uint32_t row, uint32_t weights, int bytes, float rstd, bool stores) {
    float squares = 0;
#pragma unroll 1
    for (int at = 0; at < bytes; at += COPY_GAP) {
        chunk values = load_shared<chunk>(row + at), weight = load_shared<chunk>(weights + at);
        if (stores) store_shared(row + at, normalised<T>(values, rstd, weight));
        squares += squares_of<T>(values);
    }
    return squares;
}

DEVICE float total_of_warps(uint32_t parts) {
    float4 a = load_shared<float4>(parts), b = load_shared<float4>(parts + sizeof(float4));
    return ((a.x + a.y) + (a.z + a.w)) + ((b.x + b.y) + (b.z + b.w));
}

// Leaves each row's squares by warp. A row's rstd is one factor of all its sums, so in bf16 it is left for
// the end. In f16, x times the weight could overflow without it.
template <typename T>
DEVICE void normalise(const layer<T> &l, const plan &p, uint32_t x, int bytes, uint32_t squares) {
    uint32_t weights = x + l.rows * p.x_pitch;
#pragma unroll 1
    for (int row = 0; row < l.rows; row++) {
        float own = warp_reduce<add>(weigh_row<T>(x + row * p.x_pitch, weights, bytes, 1, IS_BF16<T>));
        if (threadIdx.x % WARP == 0)
            store_shared(squares + row * BY_WARP + threadIdx.x / WARP * sizeof(float), own);
    }
    if (IS_BF16<T>) return;
    consumers_sync<CONSUMERS>();
    for (int row = 0; row < l.rows; row++)
        weigh_row<T>(x + row * p.x_pitch, weights, bytes, rstd_of(l, total_of_warps(squares + row * BY_WARP)),
                     true);
}

// A product adds along K in any order, so lanes take whole chunks and not mma's own pattern. Lane 4 r + c has
// chunk c of every four in weight row r. To mma, half of that chunk is in row r and the other half in row r
// + 8. So each row of x makes two columns, one for each half, and half of the results are wanted.
template <typename T, typename W>
DEVICE void multiply_chunk(float (&sums)[4], chunk weights, chunk x, bool second) {
    if constexpr (sizeof(W) == sizeof(T)) {
        mma<T>(sums, {weights.x, weights.y, weights.z, weights.w}, second ? x.y : x.x, second ? x.w : x.z);
    } else { // each half meets a whole chunk of x
        chunk a = widen<T, W>(weights, 0), b = widen<T, W>(weights, 1);
        mma<T>(sums, {a.x, b.x, a.y, b.y}, x.x, x.y);
        mma<T>(sums, {a.z, b.z, a.w, b.w}, x.z, x.w);
    }
}

// Where a lane reads. The lanes of absent rows of x read none, which spares shared memory most of that work.
struct lane_view {
    uint32_t ring, x;
    int first_byte;
    bool has_x, second;
};

template <typename W> DEVICE lane_view view_of_lane(uint32_t ring, const plan &p, int rows) {
    int lane = threadIdx.x % WARP, row = lane / 4,
        first = (threadIdx.x / WARP * CHUNKS_A_LANE * 4 + lane % 4) * sizeof(chunk);
    int in_x = row / 2 * p.x_pitch + first * X_CHUNKS<W> + (X_CHUNKS<W> - 1) * (row % 2) * sizeof(chunk);
    return {ring + row * PIECE_PITCH + first, ring + p.x_at + in_x, first, row / 2 < rows, row % 2 == 1};
}

// This warp's share of one tile. Lane 4 r + c ends with the sum of weight row r for row c of x.
template <typename T, typename W> DEVICE float multiply_tile(lane_view v, int row_bytes, cursor &at) {
    constexpr int GAP = 4 * sizeof(chunk);
    float sums[2][4] = {};
    auto multiply_piece = [&](int bytes_left) {
        chunk weights[CHUNKS_A_LANE] = {}, values[CHUNKS_A_LANE] = {};
        wait_until_full(at);
#pragma unroll
        for (int c = 0; c < CHUNKS_A_LANE; c++) {
            if (c * GAP < bytes_left)
                weights[c] = load_shared<chunk>(v.ring + at.stage * STAGE_BYTES + c * GAP);
            if (c * GAP < bytes_left && v.has_x) values[c] = load_shared<chunk>(v.x + c * GAP * X_CHUNKS<W>);
        }
#pragma unroll
        for (int c = 0; c < CHUNKS_A_LANE; c++)
            multiply_chunk<T, W>(sums[c % 2], weights[c], values[c], v.second);
        release(at);
        advance(at);
        v.x += PIECE_BYTES * X_CHUNKS<W>;
    };
#pragma unroll 1
    for (; row_bytes >= PIECE_BYTES; row_bytes -= PIECE_BYTES) multiply_piece(PIECE_BYTES);
    if (row_bytes > 0) multiply_piece(row_bytes - v.first_byte);
    return (sums[0][0] + sums[0][3]) + (sums[1][0] + sums[1][3]);
}

// A round is as many tiles as warps. Then warp w finishes tile w, with lane 4 r + c on pair c of row r of x.
template <typename T, typename W>
DEVICE void consume(const layer<T> &l, const plan &p, tile_run tiles, cursor at, uint32_t shared) {
    int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, row = lane / TILE_PAIRS;
    int offset = threadIdx.x * sizeof(chunk), bytes = l.k * sizeof(T) - offset;
    uint32_t x = shared + p.x_at + offset, sums = shared + p.sums_at, squares = sums + l.rows * SUMS_OF_ROW;
    lane_view view = view_of_lane<W>(shared, p, l.rows);
    auto plan_round = [&](int first) {
        bool finishes = first + warp < tiles.end && row < l.rows;
        return plan_pair(l, l.ends, finishes ? (first + warp) * TILE_PAIRS + lane % TILE_PAIRS : l.pairs);
    };
    if (l.norm) request_row(x + l.rows * p.x_pitch, (const char *)l.norm + offset, bytes);
    pair_plan<T> mine = plan_round(tiles.first);

    wait_for_earlier_writes();
    const char *from = (const char *)l.x + offset;
#pragma unroll 1
    for (int r = 0; r < l.rows; r++, from += l.x_pitch * sizeof(T))
        request_row(x + r * p.x_pitch, from, bytes);
    copies_commit();
    row_operands<T> operands = load_for_row(l, l.ends, mine, row);
    copies_wait<0>();
    if (l.norm) normalise(l, p, x, bytes, squares);

    for (int first = tiles.first;;) {
        consumers_sync<CONSUMERS>();
        uint32_t to = sums + lane % 4 * SUMS_OF_ROW + lane / 4 * BY_WARP + warp * sizeof(float);
#pragma unroll 1
        for (int left = min(CONSUMER_WARPS, tiles.end - first); left > 0; left--, to += TILE_ROWS * BY_WARP) {
            float share = multiply_tile<T, W>(view, l.k * sizeof(W), at);
            if (lane % 4 < l.rows) store_shared(to, share);
        }
        consumers_sync<CONSUMERS>();
        if (mine.to) {
            uint32_t parts = sums + row * SUMS_OF_ROW + (warp * TILE_ROWS + lane % TILE_PAIRS * 2) * BY_WARP;
            float2 total = {total_of_warps(parts), total_of_warps(parts + BY_WARP)};
            float rstd = IS_BF16<T> && l.norm ? rstd_of(l, total_of_warps(squares + row * BY_WARP)) : 1;
            finish_pair(l, l.ends, mine, row, operands, {total.x * rstd, total.y * rstd});
        }
        if ((first += CONSUMER_WARPS) >= tiles.end) return;
        mine = plan_round(first);
        operands = load_for_row(l, l.ends, mine, row);
    }
}

template <typename T, typename W>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, 3))
    fused_linear_streamed(const __grid_constant__ layer<T> l, plan p) {
    SINCE_SM90(); // elsewhere this traps, and the rest is not compiled
    extern __shared__ __align__(UW_BOX_BYTES) char shared[];
    let_next_kernel_start();
    cursor at = open_stages(p.stages, CONSUMERS);
    uint32_t ring = kept_address(shared);
    int fewest = p.tiles / gridDim.x, longer = p.tiles % gridDim.x, block = blockIdx.x;
    tile_run tiles = {block * fewest + min(block, longer), (block + 1) * fewest + min(block + 1, longer)};
    if (!l.settled) wait_for_earlier_writes();
    if (uniform_warp_number() == CONSUMER_WARPS)
        produce(l, tiles, l.k * sizeof(W), at, ring);
    else
        consume<T, W>(l, p, tiles, at, ring);
}

static int64_t x_pitch_of(const uw_job *job) {
    constexpr int SHIFT = 64; // puts neighbouring rows in different banks
    return ceil_div(job->tensors[X].shape[1] * sizeof(f16), UW_BOX_BYTES) * UW_BOX_BYTES + SHIFT;
}

static int64_t bytes_of_x(const uw_job *job) {
    return (job->tensors[X].shape[0] + (job->tensors[NORM].dtype != UW_NO_DTYPE)) * x_pitch_of(job);
}

static int stages_that_fit(const uw_job *job) {
    int64_t left = room_of(job) - bytes_of_x(job) - job->tensors[X].shape[0] * (SUMS_OF_ROW + BY_WARP);
    return min(left / STAGE_BYTES, (int64_t)MOST_STAGES);
}

static const char *objection(const uw_job *job) {
    int64_t row_bytes = job->tensors[X].shape[1] * uw_dtype_size(job->tensors[WEIGHT].dtype);
    if (job->tensors[X].shape[0] > MOST_ROWS) return "x has more than 4 rows";
    if (row_bytes == 0 || row_bytes % sizeof(chunk)) return "the weight's rows are not whole 16-byte chunks";
    if (stages_that_fit(job) < FEWEST_STAGES) return "x leaves no room for a ring";
    return nullptr;
}

template <typename T> static void run(const uw_job *job) {
    run_layer<T>(job, [&]<typename W>(layer<T> &l, W) {
        plan p = {(int)ceil_div(l.pairs, TILE_PAIRS), stages_that_fit(job), (int)x_pitch_of(job)};
        p.x_at = p.stages * STAGE_BYTES, p.sums_at = p.x_at + bytes_of_x(job);
        launch(job, fused_linear_streamed<T, W>, {min(p.tiles, job->gpu.sms), THREADS, (size_t)room_of(job)},
               l, p);
    });
}

RUNG(fused_linear_streamed) = {
    .name = "streamed",
    .idea = "weights stream into shared memory before x exists, and each block normalises x for itself",
    .architectures = UW_SINCE_SM90,
    .layouts = LINEAR_LAYOUTS(UW_ALIGNED),
    .objection = objection,
    .scratch_bytes = scratch_for_norms,
    .launch = EACH_HALF(run),
};
