#include "scan.h"

#include "core/op.h"

extern const uw_rung uw_scan_kogge_stone, uw_scan_brent_kung, uw_scan_hierarchical, uw_scan_look_back,
    uw_scan_short_rows, uw_scan_columns;

static const uw_rung *const rungs[] = {&uw_scan_kogge_stone, &uw_scan_brent_kung, &uw_scan_hierarchical,
                                       &uw_scan_look_back,   &uw_scan_short_rows, &uw_scan_columns};

static const char *const kinds[] = {"sum", "prod", NULL};

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *x = &tensors[X];
    UW_TRY(uw_check_axis(options[AXIS], "x", x));
    tensors[Y] = uw_dense(NULL, x->dtype, x->rank, x->shape);
    return UW_OK;
}

static void arrange(uw_job *job, uw_tensor *views) {
    int axis = uw_axis(job->options[AXIS], &views[X]);
    for (int t = Y; t <= X; t++) job->tensors[t] = uw_fold_around(&views[t], axis);
}

/* A walk along a row or a column is serial, so it must be short, or there must be enough to fill the GPU. */
static const uw_rung *choose(const uw_job *job) {
    enum {
        SHORT_COLUMN = 64,
        COLUMNS_PER_SM = 64,
        SHORT_BYTES = 2048,
        HALF_A_TILE_BYTES = 16384,
        ROWS_PER_SM = 8
    };
    const uw_tensor *x = &job->tensors[X];
    int64_t scans_per_sm = x->shape[0] * x->shape[1] / job->gpu.sms, length = x->shape[2];
    bool by_columns = !uw_has_layout(x, UW_ROWS) && uw_has_layout(x, UW_COLUMNS);
    if (by_columns && (length <= SHORT_COLUMN || scans_per_sm >= COLUMNS_PER_SM)) return &uw_scan_columns;
    int64_t bytes = length * (int64_t)uw_dtype_size(x->dtype);
    bool walks = bytes <= SHORT_BYTES || (bytes <= HALF_A_TILE_BYTES && scans_per_sm >= ROWS_PER_SM);
    return walks ? &uw_scan_short_rows : &uw_scan_look_back;
}

const uw_op_definition uw_scan_op = {
    .about = {.name = "scan",
              .family = "patterns",
              .doc = "running sums or products along an axis",
              .dtypes = UW_FLOATS | 1 << UW_I32 | 1 << UW_U32,
              .output_count = 1,
              .tensor_count = 2,
              .tensors = {[Y] = {"y", "like x"}, [X] = {"x", "any shape", .in_place = true}},
              .option_count = 3,
              .options = {[KIND] = {"kind", "what to compute", UW_OPTION_CHOICE, UW_SUM, kinds},
                          [AXIS] = {"axis", "the axis to run along", UW_OPTION_INTEGER, -1},
                          [EXCLUSIVE] = {"exclusive", "leave each element out of its own result",
                                         UW_OPTION_FLAG, 0}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_scan(uw_context *ctx, uw_tensor y, uw_tensor x, uw_reduction kind, int axis, bool exclusive) {
    double options[] = {[KIND] = kind, [AXIS] = axis, [EXCLUSIVE] = exclusive};
    return uw_call(ctx, &uw_scan_op.about, (uw_tensor[]){y, x}, options);
}
