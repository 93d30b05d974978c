#include "../inputs.h"
#include "embedding_backward.h"

static void describe(problem *p) {
    describe_indices(p, INDICES);
    if (has_flavour(p, "zipf")) p->recipes[INDICES].kind = GIVEN;
    int64_t shape[UW_MAX_RANK];
    memcpy(shape, p->shape, sizeof shape);
    shape[p->rank - 2] = width_of(p);
    p->tensors[DY] = uw_dense(NULL, p->dtype, p->rank - 1, shape);
    p->options[NUM_EMBEDDINGS] = (double)rows_of(p);
}

static void plant(problem *p) {
    plant_bad_indices(p, INDICES);
    require(p, p->tensors[DY].strides[0] || p->shape[0] <= 16,
            "the errors of many equal terms are no random walk");
    if (!has_flavour(p, "special")) return;
    plant_values(p, DY, 1, 1, NAN);
    plant_values(p, DY, 2, 1, INFINITY);
}

/* Zipf's law, as words follow it: row r has a share of about 1 / r. */
static void build(const problem *p, void *const *arrays) {
    int64_t *indices = arrays[INDICES];
    for (int64_t i = 0; indices && i < uw_count(&p->tensors[INDICES]); i++) {
        double uniform = (double)(scramble(p->recipes[INDICES].seed + i) >> 32) * 0x1p-32;
        indices[i] = (int64_t)pow((double)rows_of(p) + 1, uniform) - 1;
    }
}

/* A linked list of tokens for each row: first the heads, then the links. Tokens count from 1, and 0 ends a
 * list. */
static void *solve(const problem *p) {
    int64_t rows = rows_of(p), tokens = uw_count(&p->tensors[INDICES]);
    int64_t *lists = allocate(rows + tokens, sizeof *lists);
    double padding = p->options[PADDING_IDX];
    for (int64_t token = 0; token < tokens; token++) {
        double row = input_value(p, INDICES, token);
        if (row < 0 || row >= (double)rows || row == padding || row - (double)rows == padding) continue;
        lists[rows + token] = lists[(int64_t)row];
        lists[(int64_t)row] = token + 1;
    }
    return lists;
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    const int64_t *lists = p->solution;
    double sum = 0, squares = 0;
    for (int64_t next = lists[index[0]]; next; next = lists[rows_of(p) + next - 1]) {
        double term = input_value(p, DY, (next - 1) * width_of(p) + index[1]);
        sum += term;
        squares += term * term;
    }
    return (expectation){sum, 32 * F32_ROUNDING * sqrt(squares)};
}

static cost cost_of(const problem *p) {
    return (cost){.flops = (double)uw_count(&p->tensors[DY]),
                  .terms = 1 + (double)uw_count(&p->tensors[INDICES]) / fmax((double)rows_of(p), 1)};
}

static const case_line cases[] = {
    {"7x24"},
    {"0x7x8"},
    {"0x0x8"},
    {"3x7x0"},
    {"9x5x1..35", .dtypes = BF16},
    {"?200x?20x?40"},
    {"63..66x2x8", .flavour = "same", .dtypes = F16},
    {"2079..2080x3x4", .flavour = "same", .dtypes = F32},
    {"4500x3x8", .dtypes = BF16},
    {"4500x40x3", .flavour = "zipf", .dtypes = F32},
    {"256..257x4x16", "padding_idx=1", .flavour = "i32", .dtypes = F32},
    {"300x4x16", "padding_idx=1", .flavour = "i32"},
    {"300x4x5", "padding_idx=-1", .flavour = "same"},
    {"40x65536x1", .flavour = "same", .dtypes = F16},
    {"6x9x40", .flavour = "bad"},
    {"70x2x8", .flavour = "special"},
    {"2x3x11x24", .dtypes = BF16, .every_view = true},
    {"70000x65535..65536x24", .flavour = "zipf", .tier = LARGE},
    {"1200000x3x8", "padding_idx=0", .tier = LARGE},
    {"5000x50257x781", .flavour = "bad", .tier = LARGE},
    {"530000x530000x4096", .dtypes = BF16, .tier = HUGE},
    {"16384x128256x2048", .flavour = "zipf", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 16384x128256x2048 zipf"},
    {"65536x256x1024", .flavour = "zipf", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 65536x256x1024 zipf"},
    {NULL},
};

const spec embedding_backward_spec = {
    .shape_form = "TOKENSxROWSxWIDTH",
    .least_rank = 2,
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x128256x2048",
    .simulator_shape = "256x100x256",
    .describe = describe,
    .plant = plant,
    .build = build,
    .solve = solve,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
};
