#include "kernels/patterns/sort/spec_keys.h"

#include "topk.h"

static void describe(problem *p) {
    p->tensors[X] = uw_dense(NULL, p->dtype, p->rank, p->shape);
    describe_keys(p, X);
}

/* Too long to search: its best keys are planted here, near the end. */
static int64_t first_planted(const problem *p) { return uw_count(&p->tensors[X]) - 5; }

static void plant(problem *p) {
    plant_keys(p, X);
    if (has_flavour(p, "late_best"))
        plant_values(p, X, first_planted(p), (int64_t)p->options[HOW_MANY], 3000);
}

static void *solve(const problem *p) {
    return sorted_positions(p, X, p->options[AXIS], p->options[LARGEST] != 0);
}

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    bool planted = has_flavour(p, "late_best");
    if (!p->solution && !planted) return (expectation){.kind = ANYTHING};
    origin from = planted ? (origin){first_planted(p) + *index, first_planted(p) + *index}
                          : origin_of(p, X, p->options[AXIS], index);
    return p->output == Y ? same_bits(input_element(p, X, from.number))
                          : (expectation){(double)from.position};
}

static ranked key_at(const problem *p, key_rows rows, int64_t row, int64_t i) {
    return rank_key(input_element(p, X, number_in_rows(rows, row, i)), p->dtype, i);
}

/* The winners must be real and in order, and exactly k - 1 keys of each row must come before its last winner.
 */
static const char *verify(const problem *p, void *const *outputs) {
    if (uw_count(&p->tensors[X]) <= MOST_SOLVED || has_flavour(p, "late_best")) return NULL;
    key_rows rows = rows_along(&p->tensors[X], p->options[AXIS]),
             kept = rows_along(&p->tensors[Y], p->options[AXIS]);
    const int64_t *indices = outputs[INDICES];
    bool largest = p->options[LARGEST] != 0;
    for (int64_t row = 0; row < rows.count; row++) {
        ranked last = {0};
        for (int64_t rank = 0; rank < kept.length; rank++) {
            int64_t at = number_in_rows(kept, row, rank), i = indices[at];
            if (i < 0 || i >= rows.length) return "an index is out of range";
            if (element_in(outputs[Y], p->dtype, at).words[0] !=
                input_element(p, X, number_in_rows(rows, row, i)).words[0])
                return "an element of y is not the one that its index names";
            ranked winner = key_at(p, rows, row, i);
            if (rank > 0 && !comes_before(last, winner, largest)) return "y is not in stable order";
            last = winner;
        }
        int64_t better = 0;
#pragma omp parallel for reduction(+ : better) if (rows.length > 1 << 14)
        for (int64_t i = 0; i < rows.length; i++)
            better += comes_before(key_at(p, rows, row, i), last, largest);
        if (better != kept.length - 1) return "a key that is not in y beats one that is";
    }
    return NULL;
}

static cost cost_of(const problem *p) {
    (void)p;
    return (cost){.terms = 1};
}

#define TIMED(shape, k, data, words)                                                                         \
    {                                                                                                        \
        shape, "k=" #k, .flavour = (data), .dtypes = F32, .tier = SCOREBOARD,                                \
                        .label = "f32 " shape " k" #k words                                                  \
    }

static const case_line cases[] = {
    {"", .dtypes = F32},
    {"0", "k=0", .dtypes = F32},
    {"3x5", "k=0", .dtypes = F32},
    {"0x3", "k=2", .dtypes = F32},
    {"2x1..70", .flavour = "few", .dtypes = BF16},
    {"32", "k=32 largest=*", .flavour = "bits", .dtypes = EVERY_WIDTH},
    {"300", "k=8 largest=*", .flavour = "bits"},
    {"150", "k=30 largest=*", .flavour = "special", .dtypes = F32 | F16 | BF16 | F64},
    {"150", "k=150", .flavour = "special", .dtypes = F32},
    {"3x100", "k=8", .flavour = "few", .dtypes = F32},
    {"5x781", "k=32", .flavour = "equal", .dtypes = EVERY_WIDTH},
    {"?3x40x?5", "k=3 axis=1", .dtypes = F16},
    {"2x1x2x3x1x2x1x2", "k=2 axis=3", .views = "transposed", .dtypes = I32},
    {"3x40", "k=5", .dtypes = F32, .every_view = true},
    {"5x255..256", "k=32 largest=*", .dtypes = F32 | F16},
    {"2x1101", "k=9 largest=*", .flavour = "bits", .dtypes = EVERY_WIDTH},
    {"2x2041..2056", "k=5 largest=*", .flavour = "few", .dtypes = BF16},
    {"4097", "k=100 largest=0", .flavour = "special", .dtypes = F32},
    {"2x3584", "k=100", .flavour = "few", .dtypes = EVERY_WIDTH},
    {"8200", "k=20 largest=*", .flavour = "sorted", .dtypes = F32},
    {"2x4200", "k=33", .flavour = "few", .dtypes = U64},
    {"2x900", "k=600", .flavour = "few", .dtypes = EVERY_WIDTH},
    {"30000", "k=40", .flavour = "sorted", .dtypes = I32},
    {"9000", "k=2100", .dtypes = BF16},
    {"2x70000", "k=50", .dtypes = F32, .tier = LARGE, .every_view = true},
    {"300x3000", "k=300 largest=*", .flavour = "bits", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"3x300001", "k=2048", .flavour = "sorted", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"100x100001", "k=6144", .flavour = "few", .dtypes = F32, .tier = LARGE},
    {"200000", "k=50000", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"65535..65536x3", "k=2", .dtypes = BF16, .tier = LARGE},
    {"3000017", "k=1000 largest=*", .flavour = "bits", .dtypes = EVERY_WIDTH, .tier = LARGE},
    {"2147483659", "k=3", .flavour = "late_best", .dtypes = BF16, .tier = HUGE},
    TIMED("1x151936", 50, NULL, ""),
    TIMED("64x131072", 2048, NULL, ""),
    TIMED("64x131072", 2048, "equal", " all equal"),
    TIMED("64x131072", 2048, "sorted", " sorted"),
    TIMED("64x131072", 2048, "few", " 16 values"),
    TIMED("16384x256", 8, NULL, ""),
    TIMED("4096x4096", 64, NULL, ""),
    {NULL},
};

const spec topk_spec = {
    .shape_form = "any shape",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "16384x256",
    .simulator_shape = "16x256",
    .may_leave_poison = true,
    .describe = describe,
    .plant = plant,
    .solve = solve,
    .expect = expect,
    .verify = verify,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"rows", "columns"},
                 {"y[r] = the 8 largest of x[r], the largest first, and indices[r] = their columns; ties go "
                  "by column"},
                 "k=8"},
};
