#include "reference.h"

static expectation expect(const problem *p, const int64_t *index, memo *memos) {
    (void)memos;
    return p->options[REDUCTION] == UW_LOSS_NONE ? loss_at(p, index) : reduced_loss(p);
}

static cost cost_of(const problem *p) {
    double count = (double)uw_count(&p->tensors[input(p, X)]);
    return (cost){4 * count, p->options[REDUCTION] == UW_LOSS_NONE ? (double)length_of_row(p) : count};
}

static const case_line cases[] = {
    {"", "kind=*", .dtypes = F32},
    {"0x5", "kind=*", .dtypes = F32},
    {"3x0", "kind=* reduction=sum", .dtypes = F16},
    {"3x0", "kind=* reduction=none", .dtypes = F32},
    {"3x37", "kind=*"},
    {"3x40", "kind=* reduction=none"},
    {"2x1..70", "kind=cross_entropy reduction=none", .dtypes = BF16},
    {"2x1..20", "kind=triplet reduction=sum margin=3", .dtypes = F32},
    {"1..20", .dtypes = F16},
    {"2x781", "kind=* reduction=sum", .dtypes = F32},
    {"2x3584", "kind=cosine margin=-0.5", .dtypes = F16},
    {"?9x?200", "kind=cross_entropy label_smoothing=0.25", .flavour = "i32"},
    {"5x33", "kind=kl reduction=* log_target=*", .dtypes = F32},
    {"5x33", "kind=huber delta=0.25", .dtypes = F32},
    {"5x33", "kind=hinge margin=0.5", .dtypes = F32},
    {"2x9x8", "kind=* axis=1 reduction=none", .dtypes = BF16},
    {"2x1x2x3x1x2x5x2", "kind=cross_entropy axis=3", .views = "transposed", .dtypes = F32},
    {"3x2x24", .dtypes = F32, .every_view = true},
    {"3x2x24", "kind=cosine reduction=none", .dtypes = BF16, .every_view = true},
    {"3x24", "kind=huber reduction=none", .views = "transposed,dense,spaced", .dtypes = F16},
    {"2x33001", "kind=cross_entropy", .dtypes = BF16, .views = "offset"},
    {"20011", "kind=similarity", .dtypes = F32, .views = "dense,offset,dense"},
    {"20011", .dtypes = F32},
    {"4x301", "kind=* reduction=none", .flavour = "nan", .dtypes = F32},
    {"4x30", "kind=kl reduction=none", .flavour = "zeros"},
    {"4x30", "kind=cosine reduction=none", .flavour = "zeros"},
    {"4x30", "kind=similarity reduction=none", .flavour = "zeros"},
    {"2x301", "kind=similarity reduction=none", .flavour = "wide"}, /* f16 squares past 65504 */
    {"4x301", "kind=cross_entropy reduction=none", .flavour = "masked"},
    {"4x301", "kind=cross_entropy reduction=none", .flavour = "wide"},
    {"4x301", "kind=cross_entropy reduction=none", .flavour = "low"},
    {"5x30", "kind=cross_entropy", .flavour = "ignored"},
    {"40x3", "kind=cross_entropy ignore_index=1", .dtypes = F32},
    {"3x1", "kind=cross_entropy ignore_index=0", .dtypes = F32}, /* the mean of nothing is NaN */
    {"5x30", "kind=cross_entropy reduction=none", .flavour = "bad_classes"},
    {"65535..65536x5", "kind=*", .dtypes = F32, .tier = LARGE},
    {"9001x777", "kind=cross_entropy reduction=none", .dtypes = BF16, .tier = LARGE},
    {"9001x520", "kind=triplet reduction=none", .dtypes = F32, .tier = LARGE},
    {"20x50257", "kind=* reduction=sum", .dtypes = BF16, .tier = LARGE},
    {"3x151936", "kind=cross_entropy label_smoothing=0.125", .dtypes = F16, .tier = LARGE,
     .every_view = true},
    {"4x21x64x64", "kind=* axis=1", .dtypes = F32, .tier = LARGE},
    {"85632x50259", "kind=cross_entropy reduction=none", .dtypes = BF16, .tier = HUGE},
    {"67108864", .dtypes = F32, .tier = SCOREBOARD, .label = "f32 mse 67108864"},
    {"8192x131072", "kind=cross_entropy", .dtypes = BF16, .tier = SCOREBOARD,
     .label = "bf16 cross_entropy 8192x131072"},
    {"32768x1000", "kind=triplet", .dtypes = F16, .tier = SCOREBOARD},
    {NULL},
};

const spec loss_spec = {
    .shape_form = "the shape of x",
    .most_rank = UW_MAX_RANK,
    .gpu_shape = "8192x8192",
    .simulator_shape = "256x256",
    .describe = describe_inputs,
    .plant = plant_inputs,
    .expect = expect,
    .cost = cost_of,
    .cases = cases,
    .exercise = {{"rows", "columns"},
                 {"y[0] = the mean of (x[i][j] - target[i][j])^2",
                  "y[0] = the mean of e^2 / 2 where e < 1, else e - 1/2; e = |x[i][j] - target[i][j]|",
                  "y[0] = the mean of max(0, 1 - x[i][j] * target[i][j])",
                  "y[0] = the mean of x where target is 1, and of max(0, 1 - x) where it is -1",
                  "y[0] = the mean of target * (log(target) - x), which is 0 where target is 0",
                  "y[0] = the mean of max(0, 1 + L2(x[i] - target[i]+1e-6) - L2(x[i] - negative[i]+1e-6))",
                  "y[0] = the mean of labels[i] == 1 ? 1 - c : max(0, c); c = cosine(x[i], target[i])",
                  "y[0] = the mean of the cosines between x[i] and target[i]",
                  "y[0] = the mean of -log(softmax(x[i])[labels[i]]), leaving out labels of -100"}},
};
