#include "gemv.h"

#include "core/op.h"

extern const uw_rung uw_gemv_thread_per_row, uw_gemv_warp_per_row, uw_gemv_vector, uw_gemv_columns;
extern const uw_op_definition uw_gemv_op;

static const uw_rung *const rungs[] = {&uw_gemv_thread_per_row, &uw_gemv_warp_per_row, &uw_gemv_vector,
                                       &uw_gemv_columns};

enum { LONGEST_EXACT_I8 = INT32_MAX / (INT8_MIN * INT8_MIN) };

static uw_status check_scales(const uw_tensor *tensors, int64_t rows) {
    uw_tensor scales = tensors[SCALES], column = uw_matrix(NULL, UW_F32, rows, 1);
    if (!scales.dtype || (scales.dtype == UW_F32 && uw_broadcast(&scales, &column))) return UW_OK;
    return uw_invalid("scales is %s %s; expected f32, either one or %s", uw_dtype_name(scales.dtype),
                      uw_shape_words(&tensors[SCALES]).text, uw_shape_words(&column).text);
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_op *op = &uw_gemv_op.about;
    if (tensors[A].rank != 2)
        return uw_invalid("a has shape %s; expected a matrix", uw_shape_words(&tensors[A]).text);
    uw_tensor a = options[TRANSPOSE] != 0 ? uw_transposed(tensors[A]) : tensors[A];
    uw_dtype dtype = UW_FP8 >> a.dtype & 1 ? tensors[X].dtype : a.dtype;
    if (UW_FP8 >> a.dtype & 1 && dtype != UW_F16 && dtype != UW_BF16)
        return uw_invalid("x is %s; expected f16 or bf16 beside FP8 weights", uw_dtype_name(dtype));
    UW_TRY(uw_check_form(op, tensors, X, uw_vector(NULL, dtype, a.shape[1])));
    UW_TRY(check_scales(tensors, a.shape[0]));
    if (dtype == UW_I8) dtype = tensors[SCALES].dtype ? UW_F32 : UW_I32;
    if (dtype == UW_I32 && (tensors[C].dtype || options[ALPHA] != 1))
        return uw_invalid("scales is absent; expected some for an i8 product with c or alpha");
    if (a.dtype == UW_I8 && dtype == UW_F32 && a.shape[1] > LONGEST_EXACT_I8)
        return uw_invalid("a has shape %s; expected at most %d terms in a scaled i8 sum, which has 32 bits",
                          uw_shape_words(&tensors[A]).text, LONGEST_EXACT_I8);
    tensors[Y] = uw_vector(NULL, dtype, a.shape[0]);
    return uw_check_form(op, tensors, C, tensors[Y]);
}

static void arrange(uw_job *job, uw_tensor *views) {
    if (job->options[TRANSPOSE] != 0) views[A] = uw_transposed(views[A]);
    if (job->options[BETA] == 0) views[C] = (uw_tensor){0};
    if (job->options[ALPHA] == 0) views[A].shape[1] = views[X].shape[0] = 0;
    uw_tensor column = uw_matrix(NULL, UW_F32, views[A].shape[0], 1);
    if (views[SCALES].dtype) uw_broadcast(&views[SCALES], &column);
    for (int t = Y; t <= C; t++) job->tensors[t] = views[t];
}

static const uw_rung *choose(const uw_job *job) {
    const uw_tensor *a = &job->tensors[A];
    bool by_rows = uw_has_layout(a, UW_ROWS) && a->shape[1] > 1;
    return !by_rows && uw_has_layout(a, UW_COLUMNS) ? &uw_gemv_columns : &uw_gemv_vector;
}

const uw_op_definition uw_gemv_op = {
    .about = {.name = "gemv",
              .family = "linalg",
              .doc = "y = alpha * scales * (a x) + beta * c, for a matrix a and vectors x and c",
              .dtypes = UW_FLOATS | UW_FP8 | 1 << UW_I8,
              .output_count = 1,
              .tensor_count = 5,
              .tensors = {[Y] = {"y", "[M], in x's dtype; for i8 it is i32, or f32 with scales"},
                          [A] = {"a", "[M, K]"},
                          [X] = {"x", "[K], in a's dtype, or f16 or bf16 beside FP8"},
                          [SCALES] = {"scales", "f32: one, or [M, 1]", .optional = true,
                                      .has_own_dtype = true},
                          [C] = {"c", "like y", .optional = true, .in_place = true}},
              .option_count = 3,
              .options = {[ALPHA] = {"alpha", "scales the product", UW_OPTION_REAL, 1},
                          [BETA] = {"beta", "scales c", UW_OPTION_REAL, 1},
                          [TRANSPOSE] = {"transpose", "a is given as [K, M]", UW_OPTION_FLAG, 0}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

uw_status uw_gemv(uw_context *ctx, uw_tensor y, uw_tensor a, uw_tensor x, uw_tensor scales, uw_tensor c,
                  double alpha, double beta) {
    return uw_call(ctx, &uw_gemv_op.about, (uw_tensor[]){y, a, x, scales, c}, (double[]){alpha, beta, 0});
}
