#include "harness/spec.h"

#include "quantize.h"

#include <float.h>

static void describe(problem *p) {
    p->tensors[X] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    p->recipes[X].spread = has_flavour(p, "tiny") ? 1e-37F : has_flavour(p, "vast") ? 3e38F : 5;
}

/* The flavour "special" has three rows: one of zeros, one with an outlier, and one that is not all finite. */
static void plant(problem *p) {
    if (!has_flavour(p, "special")) return;
    int64_t columns = p->shape[1];
    plant_values(p, X, 0, columns, 0);
    plant_values(p, X, columns + 1, 1, -60000);
    plant_values(p, X, 2 * columns, 1, -INFINITY);
    plant_values(p, X, 2 * columns + 2, 1, NAN);
}

/* The first element of a tile in row-major order, and its extent. */
typedef struct {
    int64_t first, rows, columns;
} tile;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* `index` is that of an element or of a scale. */
static tile tile_at(const problem *p, const int64_t *index) {
    int64_t rows = p->shape[p->rank - 2], columns = p->shape[p->rank - 1], matrix = 0;
    if (p->options[PER] == UW_PER_TENSOR) return (tile){0, 1, uw_count(&p->tensors[X])};
    int64_t height = p->options[PER] == UW_PER_BLOCK ? TILE_SIDE : 1,
            width = p->options[PER] == UW_PER_ROW ? columns : TILE_SIDE;
    int64_t row = index[p->rank - 2], column = index[p->rank - 1];
    row = p->output == SCALES ? row * height : row - row % height;
    column = p->output == SCALES ? column * width : column - column % width;
    for (int i = 0; i < p->rank - 2; i++) matrix = matrix * p->shape[i] + index[i];
    return (tile){(matrix * rows + row) * columns + column, least(height, rows - row),
                  least(width, columns - column)};
}

static double top_of(const problem *p) { return p->options[FORMAT] == TO_E4M3 ? 448 : 57344; }

static float scale_of(const problem *p, tile t) {
    if (!isnan(p->options[SCALE])) return (float)p->options[SCALE];
    double largest = 0;
    for (int64_t row = 0; row < t.rows; row++)
        for (int64_t column = 0; column < t.columns; column++) {
            double size = fabs(input_value(p, X, t.first + row * p->shape[p->rank - 1] + column));
            if (isfinite(size) && size > largest) largest = size;
        }
    return largest == 0 ? 1 : (float)fmax(largest / top_of(p), FLT_MIN);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    tile t = tile_at(p, index);
    memo *known = &memos[scramble(t.first) % MEMO_SLOTS];
    if (known->key != t.first + 1) *known = (memo){t.first + 1, {scale_of(p, t)}};
    float scale = (float)known->values[0];
    if (p->output == SCALES) return same_bits(nearest_element(scale, UW_F32));
    float quotient = (float)input_at(p, X, index) / scale;
    return isnan(quotient)
               ? (expectation){NAN}
               : same_bits(nearest_element(fmax(fmin(quotient, top_of(p)), -top_of(p)), p->tensors[Y].dtype));
}

static cost cost_of(const problem *p) {
    return (cost){.flops = 2 * (double)uw_count(&p->tensors[X]), .terms = 128};
}

static const case_line cases[] = {
    {"0x5", "per=*"},
    {"5x0", "per=*"},
    {"0x2x5", "per=*", .dtypes = F32},
    {"2x1..70", .dtypes = BF16},
    {"3x781", "per=* format=*"},
    {"2x3584", "per=*", .dtypes = F16},
    {"?140x?300", "per=block", .dtypes = BF16},
    {"2x129x136", "per=*", .dtypes = F32},
    {"2x16392", .dtypes = F32},
    {"3x264", "per=* format=*", .flavour = "special"},
    {"3x64", "per=* format=* scale=0.00002", .flavour = "special", .dtypes = F32},
    {"3x64", "per=group", .flavour = "tiny", .dtypes = F32 | BF16},
    {"3x64", "per=group", .flavour = "vast", .dtypes = F32 | BF16},
    {"2x2x136", "per=group", .dtypes = BF16, .every_view = true},
    {"2x2x24", "per=tensor", .dtypes = F32, .every_view = true},
    {"65535..65536x8", "per=*", .dtypes = BF16, .tier = LARGE},
    {"9x151936", "per=*", .dtypes = BF16, .tier = LARGE},
    {"524289x4104", "per=group", .dtypes = BF16, .tier = HUGE},
    {"16384x7168", "per=group", .dtypes = BF16, .tier = SCOREBOARD},
    {NULL},
};

const spec quantize_spec = {
    .shape_form = "ROWSxCOLUMNS",
    .least_rank = 2,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x7168",
    .simulator_shape = "32x2048",
    .describe = describe,
    .plant = plant,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise =
        {{"rows", "columns"},
         {"scales[i] = the largest finite |x[i][j]| / 448, at least FLT_MIN, or 1 for a row of zeros; "
          "y[i][j] = __nv_fp8_e4m3(x[i][j] / scales[i])"}},
};
