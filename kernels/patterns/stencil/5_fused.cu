// One step cannot beat the time to read and write the grid, but several steps can share that time. A block
// marches a tile through the planes with a pipeline of LEVELS steps. Each level keeps two planes in
// registers, and when a third arrives, passes the middle one's new values to the next level. Wrong values
// creep in from the tile's rim by one point a step, so tiles overlap.
//
// A thread owns a patch, one chunk by ROWS. Left and right neighbours come by shuffle. The rows above and
// below come through shared memory, where they were put a plane earlier, so one barrier a plane serves all
// levels.
#include "device/chunk.cuh"
#include "stencil.cuh"

constexpr int LEVELS = 4, COLUMNS = PER_CHUNK<float>, ROWS = 4;
constexpr int ACROSS = 16, STRIPS = 16; // threads
constexpr int WIDTH = ACROSS * COLUMNS, HEIGHT = STRIPS * ROWS;
constexpr unsigned ALL_ROWS = (1u << ROWS) - 1;
static_assert(LEVELS % COLUMNS == 0, "tiles start on a chunk, and a chunk is all rim or all result");

struct patch {
    floats<float> rows[ROWS];
};

// The top and bottom rows of every thread's patch.
struct seams {
    chunk top[STRIPS][ACROSS], bottom[STRIPS][ACROSS];
};

constexpr size_t SHARED_BYTES = 2 * LEVELS * sizeof(seams); // one set is read while the other is written

// The grid's faces are exact at every step, so the first and last tiles need no overlap on their outer side.
static __host__ __device__ int64_t tiles_along(int64_t length, int side) {
    return length <= side ? 1 : ceil_div(length - 2 * LEVELS, side - 2 * LEVELS);
}

// Whether the tile that starts at `start` answers for its `i`th point.
DEVICE bool is_result(int64_t start, int i, int side, int64_t length) {
    return start + i < length && (i >= LEVELS || start == 0) && (i < side - LEVELS || start + side >= length);
}

// A bit for each row, and each column, of a patch that lies on a face of the grid.
struct faces {
    unsigned rows, columns;
};

// A thread's place. The masks have a bit for each point of its patch.
struct place {
    int64_t offset; // within a plane
    unsigned present, results;
    faces fixed;
};

DEVICE place place_in(const sweep &s, int64_t top, int64_t left) {
    place at = {(top + threadIdx.y * ROWS) * s.columns + left + threadIdx.x * COLUMNS};
#pragma unroll 1
    for (int bit = 0; bit < ROWS * COLUMNS; bit++) {
        int j = threadIdx.y * ROWS + bit / COLUMNS, k = threadIdx.x * COLUMNS + bit % COLUMNS;
        at.present |= (top + j < s.rows && left + k < s.columns) << bit;
        at.fixed.rows |= (top + j == 0 || top + j == s.rows - 1) << bit / COLUMNS;
        at.fixed.columns |= (left + k == 0 || left + k == s.columns - 1) << bit % COLUMNS;
        at.results |= (is_result(top, j, HEIGHT, s.rows) && is_result(left, k, WIDTH, s.columns)) << bit;
    }
    return at;
}

DEVICE bool has(unsigned mask, int row, int column) { return mask & 1u << (row * COLUMNS + column); }

// Points outside the mask keep what they had.
template <bool CHUNKS> DEVICE void load_patch(patch &to, const float *from, int64_t pitch, unsigned mask) {
#pragma unroll
    for (int j = 0; j < ROWS; j++, from += pitch) {
        if (CHUNKS && has(mask, j, 0)) to.rows[j] = unpack<float>(*(const chunk *)from);
#pragma unroll
        for (int k = 0; k < COLUMNS; k++)
            if (!CHUNKS && has(mask, j, k)) to.rows[j].at[k] = from[k];
    }
}

template <bool CHUNKS> DEVICE void store_patch(float *to, int64_t pitch, unsigned mask, const patch &from) {
#pragma unroll
    for (int j = 0; j < ROWS; j++, to += pitch) {
        if (CHUNKS && has(mask, j, 0)) store_chunk(to, pack<float>(from.rows[j]));
#pragma unroll
        for (int k = 0; k < COLUMNS; k++)
            if (!CHUNKS && has(mask, j, k)) to[k] = from.rows[j].at[k];
    }
}

DEVICE void publish(seams &to, const patch &p) {
    to.top[threadIdx.y][threadIdx.x] = pack<float>(p.rows[0]);
    to.bottom[threadIdx.y][threadIdx.x] = pack<float>(p.rows[ROWS - 1]);
}

// One step on the plane `here`. At the rim of the tile any value will do for a neighbour.
template <bool CHUNKS>
DEVICE patch step(const star &weights, const patch &back, const patch &here, const patch &front,
                  const seams &of_here, faces fixed) {
    floats<float> above = unpack<float>(of_here.bottom[(threadIdx.y - 1) % STRIPS][threadIdx.x]);
    floats<float> below = unpack<float>(of_here.top[(threadIdx.y + 1) % STRIPS][threadIdx.x]);
    patch next;
#pragma unroll
    for (int j = 0; j < ROWS; j++) {
        const float *row = here.rows[j].at;
        const float *up = j > 0 ? here.rows[j - 1].at : above.at,
                    *down = j < ROWS - 1 ? here.rows[j + 1].at : below.at;
        float before = __shfl_up_sync(ALL_LANES, row[COLUMNS - 1], 1),
              after = __shfl_down_sync(ALL_LANES, row[0], 1);
#pragma unroll
        for (int k = 0; k < COLUMNS; k++)
            next.rows[j].at[k] =
                weigh(weights, {row[k], back.rows[j].at[k], front.rows[j].at[k], up[k], down[k],
                                k > 0 ? row[k - 1] : before, k < COLUMNS - 1 ? row[k + 1] : after});
    }
#pragma unroll
    for (int k = 0; k < COLUMNS; k += CHUNKS ? COLUMNS - 1 : 1) // a face is at the end of a whole chunk
#pragma unroll
        for (int j = 0; j < ROWS; j++)
            if (fixed.columns & 1 << k) next.rows[j].at[k] = here.rows[j].at[k];
    if (!fixed.rows) return next;
#pragma unroll
    for (int j = 0; j < ROWS; j++)
        if (fixed.rows & 1 << j) next.rows[j] = here.rows[j];
    return next;
}

// Levels past `steps` pass their planes on unchanged. A block writes `depth` planes.
template <bool CHUNKS>
__global__ void __launch_bounds__(ACROSS *STRIPS, 1) stencil_fused(const sweep s, int steps, int depth) {
    extern __shared__ seams shared[][LEVELS];
    unsigned across = tiles_along(s.columns, WIDTH), down = tiles_along(s.rows, HEIGHT);
    place at = place_in(s, (int64_t)(blockIdx.x / across % down) * (HEIGHT - 2 * LEVELS),
                        (int64_t)(blockIdx.x % across) * (WIDTH - 2 * LEVELS));

    // Planes are counted from the first that this block writes.
    int64_t origin = (int64_t)(blockIdx.x / across / down) * depth, plane = s.rows * s.columns;
    int first = -min(origin, (int64_t)LEVELS), end = min(s.planes - origin, (int64_t)depth + LEVELS);
    const float *x = s.x + (origin + first) * plane + at.offset;
    float *y = s.y + origin * plane + at.offset;

    patch back[LEVELS] = {}, here[LEVELS] = {}, arriving = {};
#pragma unroll
    for (int level = 0; level < LEVELS; level++) publish(shared[first & 1][level], here[level]);
    wait_for_earlier_kernels();
    star weights = weights_of(s);
    load_patch<CHUNKS>(arriving, x, s.columns, at.present);

    constexpr int UNROLLED = CHUNKS ? 3 : 1; // passing the planes on is then mostly a renaming of registers
#pragma unroll UNROLLED
    for (int z = first; z < min(end, depth) + LEVELS; z++) {
        patch front = arriving;
        x += plane;
        load_patch<CHUNKS>(arriving, x, s.columns, z + 1 < end ? at.present : 0);
        __syncthreads();
#pragma unroll
        for (int level = 0; level < LEVELS; level++) {
            int middle = z - 1 - level;
            bool moves = level < steps && middle > first && middle < end - 1;
            publish(shared[~z & 1][level], front);
            patch next = step<CHUNKS>(weights, back[level], here[level], front, shared[z & 1][level],
                                      {moves ? at.fixed.rows : ALL_ROWS, at.fixed.columns});
            back[level] = here[level];
            here[level] = front;
            front = next;
        }
        if (z < LEVELS) continue;
        store_patch<CHUNKS>(y, s.columns, at.results, front);
        y += plane;
    }
}

// Cutting the planes into more runs fills the SMs more evenly, but each run must fill the pipeline first.
static int depth_of(const uw_job *job, int64_t planes, int64_t tiles) {
    constexpr int DEEPEST = 1 << 20, TRIES = 64;
    int64_t best = 0, least = INT64_MAX, fewest = ceil_div(planes, DEEPEST);
    for (int64_t runs = fewest; runs < fewest + TRIES; runs++) {
        int64_t depth = ceil_div(planes, runs),
                time = ceil_div(runs * tiles, job->gpu.sms) * (depth + 3 * LEVELS);
        if (time < least) best = depth;
        least = min(time, least);
    }
    return best;
}

static void pass(const uw_job *job, sweep s, int steps) {
    int64_t tiles = tiles_along(s.rows, HEIGHT) * tiles_along(s.columns, WIDTH);
    int depth = depth_of(job, s.planes, tiles);
    launch(job, has_whole_chunks(s) ? stencil_fused<true> : stencil_fused<false>,
           {tiles * ceil_div(s.planes, depth), {ACROSS, STRIPS}, SHARED_BYTES}, s, steps, depth);
}

RUNG(stencil_fused) = {
    .name = "fused",
    .idea = "four steps in one pass over memory",
    .architectures = UW_ANY_GPU,
    .shared_bytes = SHARED_BYTES,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .scratch_bytes = spare_grid<LEVELS>,
    .launch = ONLY_F32((in_passes<LEVELS, pass>)),
};
