#include "spec_keys.h"

#include "sort.h"

/* Keys go alone unless the flavour has "indices" or pairs. */
static void describe(problem *p) {
    p->tensors[X] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    describe_keys(p, X);
    describe_values(p, VALUES, X);
    if (!p->tensors[VALUES].dtype && !flavour_includes(p, "indices")) p->unwanted = 1 << Y_VALUES;
}

static void plant(problem *p) { plant_keys(p, X); }

static void *solve(const problem *p) {
    return sorted_positions(p, X, p->options[AXIS], p->options[DESCENDING] != 0);
}

static element value_of(const problem *p, origin from) {
    return p->tensors[VALUES].dtype ? input_element(p, VALUES, from.number) : (element){{from.position}};
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    if (!p->solution) return (expectation){.kind = ANYTHING};
    origin from = origin_of(p, X, p->options[AXIS], index);
    return same_bits(p->output == Y ? input_element(p, X, from.number) : value_of(p, from));
}

/* Each row must be in order, with ties by index where there are indices, and hold the pairs that it held. */
static const char *verify(const problem *p, void *const *outputs) {
    if (uw_count(&p->tensors[X]) <= MOST_SOLVED) return NULL;
    key_rows rows = rows_along(&p->tensors[X], p->options[AXIS]);
    uw_dtype of_values = p->tensors[Y_VALUES].dtype;
    const int64_t *indices = p->tensors[VALUES].dtype ? NULL : outputs[Y_VALUES];
    uint64_t difference = 0, misplaced = 0;
#pragma omp parallel for collapse(2) reduction(+ : difference, misplaced)
    for (int64_t row = 0; row < rows.count; row++) {
        for (int64_t i = 0; i < rows.length; i++) {
            int64_t at = number_in_rows(rows, row, i), before = at - rows.stride;
            element key = element_in(outputs[Y], p->dtype, at), none = {0};
            uint64_t got = fingerprint(key, of_values ? element_in(outputs[Y_VALUES], of_values, at) : none);
            uint64_t given =
                fingerprint(input_element(p, X, at), of_values ? value_of(p, (origin){i, at}) : none);
            difference += (got - given) * (2 * row + 1);
            if (i == 0) continue;
            ranked a =
                rank_key(element_in(outputs[Y], p->dtype, before), p->dtype, indices ? indices[before] : 0);
            misplaced += !comes_before(a, rank_key(key, p->dtype, indices ? indices[at] : 1),
                                       p->options[DESCENDING] != 0);
        }
    }
    return misplaced    ? "y is not in stable order"
           : difference ? "the outputs are not a reordering of the inputs"
                        : NULL;
}

static cost cost_of(const problem *p) {
    (void)p;
    return (cost){.terms = 1};
}

static const case_line cases[] = {
    {"", .flavour = "indices", .dtypes = F32},
    {"0", .dtypes = F32},
    {"3x0", .flavour = "indices", .dtypes = F32},
    {"0x3", .dtypes = F32},
    {"2x1..70", .flavour = "few indices", .dtypes = I16},
    {"150", "descending=*", .flavour = "bits indices"},
    {"150", "descending=*", .flavour = "special indices", .dtypes = F32 | F16 | BF16 | F64},
    {"300", .flavour = "few", .dtypes = U32},
    {"1..25", "descending=*", .dtypes = I32},
    {"700", .dtypes = U32},
    {"700", .flavour = "equal", .dtypes = U32},   /* a bucket overflows */
    {"700", .flavour = "clumped", .dtypes = U32}, /* a bin does */
    {"2x781", .flavour = "few pairs", .dtypes = BF16},
    {"?3x?20x?3", "axis=1", .flavour = "wide_pairs", .dtypes = F16},
    {"2x1x2x3x1x2x1x2", "axis=3", .views = "transposed", .flavour = "indices", .dtypes = I16},
    {"2x9", .flavour = "pairs", .dtypes = U16, .every_view = true},
    {"1100", "descending=1", .flavour = "bits indices", .dtypes = EVERY_WIDTH},
    {"1024..1025", .flavour = "special indices", .dtypes = F32},
    {"1026..1033", "descending=*", .flavour = "few", .dtypes = I16},
    {"1030", .flavour = "pairs", .dtypes = U16, .every_view = true},
    {"2049", .flavour = "sorted indices", .dtypes = I16},
    {"4100", "descending=1", .flavour = "special", .dtypes = F16},
    {"2x4200", .flavour = "few indices", .dtypes = I16},
    {"8300", .flavour = "bits pairs", .dtypes = BF16},
    {"70000", .flavour = "indices", .dtypes = U16, .tier = LARGE, .every_view = true},
    {"3x3584", "descending=*", .flavour = "bits indices", .tier = LARGE},
    {"2x8192..8193", .flavour = "few pairs", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"65536..65537", .flavour = "wide_pairs", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"131072..131073", "descending=1", .flavour = "bits", .dtypes = F32, .tier = LARGE},
    {"262144..262145", .flavour = "sorted indices", .dtypes = F32 | I16, .tier = LARGE},
    {"300x4096", .flavour = "indices", .dtypes = F32 | F64 | U32, .tier = LARGE},
    {"?4x?100000", .flavour = "few indices", .dtypes = U32, .tier = LARGE},
    {"65535..65536x3", .flavour = "indices", .dtypes = BF16, .tier = LARGE},
    {"2200017", "descending=1", .flavour = "bits", .dtypes = EVERY_WIDTH | I32, .tier = LARGE},
    {"8400011", "descending=1", .dtypes = I32, .tier = LARGE},
    {"1100011", .flavour = "sorted", .dtypes = U32, .tier = LARGE},
    {"1500003", "descending=1", .flavour = "bits pairs", .dtypes = F32, .tier = LARGE},
    {"3x500001", .flavour = "few pairs", .dtypes = I32, .tier = LARGE},
    {"3x400001", .flavour = "few indices", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"2147483659", .dtypes = U16, .tier = HUGE},
    {"134217728", .dtypes = U32, .tier = SCOREBOARD},
    {"134217728", .flavour = "equal", .dtypes = U32, .tier = SCOREBOARD, .label = "u32 134217728 all equal"},
    {"134217728", .flavour = "sorted", .dtypes = U32, .tier = SCOREBOARD},
    {"134217728", .flavour = "few", .dtypes = U32, .tier = SCOREBOARD, .label = "u32 134217728 16 values"},
    {"33554432", .flavour = "pairs", .dtypes = F32, .tier = SCOREBOARD},
    {"65536", .dtypes = U32, .tier = SCOREBOARD},
    {"4096x4096", .flavour = "indices", .dtypes = F32, .tier = SCOREBOARD,
     .label = "f32 4096x4096 with indices"},
    {NULL},
};

const spec sort_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "134217728",
    .simulator_shape = "8192",
    .usual_dtype = UW_U32,
    .may_leave_poison = true,
    .describe = describe,
    .plant = plant,
    .solve = solve,
    .expect = expect,
    .verify = verify,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"n"}, {"y = the keys of x, from the least to the greatest"}},
};
