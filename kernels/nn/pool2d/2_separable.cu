// The direct rung spends a load, an address and a test on every tap, and keeps one load in flight. But a
// window is the maximum of its rows' maxima, or the sum of their sums. So a block first pools each input row
// across, once, into shared memory, and then pools those down: 2k taps for each output in place of k * k.
// Each thread works on several rows at once, which share the bounds of their taps and fill the memory
// pipeline.
#include "tiles.cuh"

// In the first pass a thread takes WIDTH lanes: a quad of the depth if there is one, or else one element.
template <int WIDTH> constexpr int BATCH = WIDTH == 1 ? 8 : 4;

// One block's tile.
struct tile {
    int first_row, first_input_row;
    int rows, input_rows, first_column, first_channel;
};

struct output_row {
    int first, count; // its taps, among the tile's input rows
    int in_image;     // the first one's row in its image
    float share;
};

// The input row at the top of the image that has this row of output, and where the row is in that image.
DEVICE int top_of_image(const pool_axis &down, const tiling &t, uint32_t row, int &in_image) {
    in_image = divide(row, t.rows_per_image);
    return row * (int)down.inputs;
}

DEVICE tile tile_of_block(const pool_axis &down, const tiling &t) {
    uint32_t number = blockIdx.x;
    tile here;
    here.first_channel = divide(number, t.slabs) << t.slab_bits;
    here.first_column = divide(number, t.strips) << (t.lane_bits - t.slab_bits);
    here.first_row = number * t.rows;
    here.rows = min(t.rows, (int)t.all_rows - here.first_row);
    int first, last;
    here.first_input_row = top_of_image(down, t, here.first_row, first);
    here.first_input_row += max(first * down.stride - down.padding, 0);
    int end = top_of_image(down, t, here.first_row + here.rows - 1, last);
    end += min(last * down.stride - down.padding + (int)span_of(down), (int)down.inputs);
    here.input_rows = end - here.first_input_row;
    return here;
}

struct lane_place {
    int column, channel;
    bool exists;
};

DEVICE lane_place place_of_lane(const pool_shape &p, const tiling &t, const tile &here, int lane) {
    int column = here.first_column + (lane >> t.slab_bits);
    int channel = here.first_channel + (lane & ((1 << t.slab_bits) - 1));
    return {column, channel, column < (int)p.across.outputs && channel < (int)p.depth};
}

// The second pass reads quads of shared memory. If it cannot store quads, their elements lie a quarter of a
// row apart, so that neighbouring threads still store neighbouring elements.
DEVICE int slot_of_lane(const tiling &t, int lane, bool stores_quads) {
    int quad_bits = t.lane_bits - 2;
    return stores_quads ? lane : (lane & ((1 << quad_bits) - 1)) * QUAD + (lane >> quad_bits);
}

template <formula F, typename T, int WIDTH>
DEVICE void pool_across(const pooling<T> &p, const tiling &t, const tile &here, bool stores_quads,
                        float *values, int *places) {
    constexpr int ROWS = BATCH<WIDTH>;
    int lane = threadIdx.x * WIDTH & ((1 << t.lane_bits) - 1), slot = slot_of_lane(t, lane, stores_quads);
    lane_place at = place_of_lane(p, t, here, lane);
    taps_inside<int> columns = taps_of(p.across, at.column);
    if (!at.exists) columns.count = 0;
    int step = p.across.dilation * (int)p.depth;
    const T *corner =
        p.x + (int64_t)here.first_input_row * t.x_pitch + (columns.first * (int)p.depth + at.channel);

    for (int row = (threadIdx.x * WIDTH >> t.lane_bits) * ROWS; row < here.input_rows;
         row += (THREADS * WIDTH >> t.lane_bits) * ROWS) {
        pooled<int> results[ROWS][WIDTH];
        uint32_t
            offsets[ROWS]; // a row past the tile's end repeats the last one, which spares a test on each tap
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            offsets[i] = min(row + i, here.input_rows - 1) * t.x_pitch * (uint32_t)sizeof(T);
#pragma unroll
            for (pooled<int> &result : results[i])
                result = before_any_tap(F, columns.count ? columns.first : -1);
        }
        const T *x = corner;
#pragma unroll 1
        for (int tap = 0; tap < columns.count; tap++, x += step) {
            quad<float> loaded[ROWS];
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                loaded[i] = WIDTH == 1 ? quad<float>{(float)*bytes_after(x, offsets[i])}
                                       : load_quad(bytes_after(x, offsets[i]));
#pragma unroll
            for (int i = 0; i < ROWS * WIDTH; i++)
                take_tap(F, results[i / WIDTH][i % WIDTH], loaded[i / WIDTH].at[i % WIDTH],
                         columns.first + tap * p.across.dilation);
        }
        int cell = (row << t.lane_bits) + slot;
#pragma unroll
        for (int i = 0; i < ROWS; i++, cell += 1 << t.lane_bits) {
            struct alignas(4 * WIDTH) {
                float at[WIDTH];
            } value;
            struct alignas(4 * WIDTH) {
                int at[WIDTH];
            } place;
#pragma unroll
            for (int w = 0; w < WIDTH; w++) {
                value.at[w] = F == AVERAGE ? results[i][w].value * columns.share : results[i][w].value;
                place.at[w] = results[i][w].place;
            }
            *(decltype(value) *)&values[cell] = value;
            if (F == ARGMAX) *(decltype(place) *)&places[cell] = place;
        }
    }
}

template <formula F, typename T>
DEVICE void pool_down(const pooling<T> &p, const tiling &t, const tile &here, bool stores_quads,
                      const output_row *rows, const float *values, const int *places) {
    int quad_bits = t.lane_bits - 2, slot = (threadIdx.x & ((1 << quad_bits) - 1)) * QUAD;
    int step = p.down.dilation << t.lane_bits;
    int offsets[QUAD]; // in a row of y, or -1
#pragma unroll
    for (int w = 0; w < QUAD; w++) {
        lane_place at = place_of_lane(p, t, here, stores_quads ? slot : slot / QUAD + (w << quad_bits));
        offsets[w] = at.exists ? at.column * (int)p.depth + at.channel + (stores_quads ? w : 0) : -1;
    }
    if (offsets[0] < 0 && stores_quads) return;

    int row = threadIdx.x >> quad_bits, rows_apart = THREADS >> quad_bits;
    int64_t start = (int64_t)(here.first_row + row) * t.y_pitch, apart = (int64_t)rows_apart * t.y_pitch;
    for (; row < here.rows; row += rows_apart, start += apart) {
        output_row taps = rows[row];
        int first_cell = (taps.first << t.lane_bits) + slot;
        pooled<int> results[QUAD];
#pragma unroll
        for (pooled<int> &result : results) result = before_any_tap(F, 0);
        const float *cell = values + first_cell;
#pragma unroll 1
        for (int tap = 0; tap < taps.count; tap++, cell += step) {
            quad<float> loaded = load_quad(cell);
#pragma unroll
            for (int w = 0; w < QUAD; w++) take_tap(F, results[w], loaded.at[w], tap);
        }

        float y[QUAD];
#pragma unroll
        for (int w = 0; w < QUAD; w++) y[w] = F == AVERAGE ? results[w].value * taps.share : results[w].value;
        if (stores_quads) {
            store_quad(p.y + start + offsets[0], y);
        } else {
#pragma unroll
            for (int w = 0; w < QUAD; w++)
                if (offsets[w] >= 0) p.y[start + offsets[w]] = y[w];
        }
        if constexpr (F == ARGMAX) {
            int64_t found[QUAD];
#pragma unroll
            for (int w = 0; w < QUAD; w++) {
                int tap = results[w].place, column = taps.count ? places[first_cell + tap * step + w] : -1;
                found[w] =
                    column < 0
                        ? -1
                        : (int64_t)(taps.in_image + tap * p.down.dilation) * (int)p.across.inputs + column;
                if (!stores_quads && offsets[w] >= 0) p.indices[start + offsets[w]] = found[w];
            }
#pragma unroll
            for (int w = 0; w < QUAD && stores_quads; w += 2)
                __stwb((longlong2 *)&p.indices[start + offsets[w]], {found[w], found[w + 1]});
        }
    }
}

template <formula F, typename T, int WIDTH>
__global__ void __launch_bounds__(THREADS, blocks_that_fit(THREADS, F == ARGMAX ? 3
                                                                    : WIDTH > 1 ? 4
                                                                                : 5))
    pool2d_separable(const __grid_constant__ pooling<T> p, const __grid_constant__ tiling t, int cells,
                     bool stores_quads) {
    extern __shared__ __align__(16) float values[]; // [input rows][lanes]
    __shared__ __align__(16) output_row rows[MOST_ROWS];
    int *places = (int *)values + cells;
    tile here = tile_of_block(p.down, t);
    if (threadIdx.x < here.rows) {
        int in_image;
        int top = top_of_image(p.down, t, here.first_row + threadIdx.x, in_image);
        taps_inside<int> taps = taps_of(p.down, in_image);
        rows[threadIdx.x] = {top - here.first_input_row + taps.first, taps.count, taps.first, taps.share};
    }
    wait_for_earlier_kernels();
    pool_across<F, T, WIDTH>(p, t, here, stores_quads, values, places);
    __syncthreads();
    pool_down<F>(p, t, here, stores_quads, rows, values, places);
}

static bool can_store_quads(const uw_job *job) {
    const uw_tensor *y = &job->tensors[Y];
    return y->shape[y->shape[3] == 1 ? 2 : 3] % QUAD == 0 &&
           phase_of((char *)job->tensors[INDICES].data) == 0 &&
           (uintptr_t)y->data % (QUAD * uw_dtype_size(y->dtype)) == 0;
}

template <typename T> static void run(const uw_job *job) {
    pooling<T> p = pooling_of<T>(job);
    bool stores_quads = can_store_quads(job),
         loads_quads = stores_quads && p.depth > 1 && starts_on_a_quad(p.x);
    int batch = loads_quads ? BATCH<QUAD> : BATCH<1>;
    tiling t = tiling_of(job, loads_quads ? QUAD : 1, batch);
    int cells = ceil_div(t.input_rows, batch) * batch << t.lane_bits;
    auto kernel = loads_quads ? FOR_FORMULA(p.take, pool2d_separable, T, QUAD)
                              : FOR_FORMULA(p.take, pool2d_separable, T, 1);
    launch(job, kernel, {t.blocks, THREADS, cells * sizeof(float) * (p.take == ARGMAX ? 2 : 1)}, p, t, cells,
           stores_quads);
}

static const char *objection(const uw_job *job) {
    constexpr int64_t LONGEST = 1 << 30;
    pool_shape shape = pool_shape_of(job, &job->tensors[X]);
    int64_t pitch =
        (shape.across.inputs + span_of(shape.across) + (int64_t)THREADS * shape.across.stride) * shape.depth;
    if (pitch > LONGEST || shape.images * (shape.down.inputs + 1) + span_of(shape.down) > LONGEST)
        return "its coordinates have 32 bits";
    for (int width : {1, QUAD}) {
        tiling t = tiling_of(job, width, width == 1 ? BATCH<1> : BATCH<QUAD>);
        if (t.rows == 0) return "the window is too tall for shared memory";
        if (t.input_rows * shape.across.inputs * shape.depth > LONGEST) return "its coordinates have 32 bits";
    }
    return nullptr;
}

RUNG(pool2d_separable) = {
    .name = "separable",
    .idea = "pool each row across once, then pool those down",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_DENSE, UW_DENSE, UW_DENSE},
    .objection = objection,
    .launch = EACH_FLOAT(run),
};
