#include "nudft.h"

#include "core/op.h"

#include <math.h>

extern const uw_rung uw_nudft_scatter, uw_nudft_gather, uw_nudft_constant, uw_nudft_hardware_trig,
    uw_nudft_separable, uw_nudft_mirrored, uw_nudft_tensor_cores;
extern const uw_op_definition uw_nudft_op;

static const uw_rung *const rungs[] = {&uw_nudft_scatter,       &uw_nudft_gather,    &uw_nudft_constant,
                                       &uw_nudft_hardware_trig, &uw_nudft_separable, &uw_nudft_mirrored,
                                       &uw_nudft_tensor_cores};

static const char *const directions[] = {[ADJOINT] = "adjoint", [FORWARD] = "forward", NULL};

static const char *name_of_length(int axis) { return uw_nudft_op.about.options[PLANES + axis].name; }

static uw_status infer_samples(uw_tensor *tensors, const double *options, int axes) {
    const uw_tensor *x = &tensors[X];
    if (x->rank != axes + 1 || x->shape[axes] != 2)
        return uw_invalid("x has shape %s; expected an image of %d axes, as k has columns, and then 2 for "
                          "the real and imaginary parts",
                          uw_shape_words(x).text, axes);
    for (int axis = 0; axis < axes; axis++)
        if (x->shape[axis] > INT32_MAX)
            return uw_invalid("x has shape %s; expected no axis over %d", uw_shape_words(x).text, INT32_MAX);
    for (int axis = 0; axis < MOST_AXES; axis++)
        if (!isnan(options[PLANES + axis]))
            return uw_invalid("%s is set; the forward sum takes the image's shape from x",
                              name_of_length(axis));
    tensors[Y] = uw_matrix(NULL, x->dtype, tensors[K].shape[0], 2);
    return UW_OK;
}

static uw_status infer_image(uw_tensor *tensors, const double *options, int axes) {
    UW_TRY(uw_check_form(&uw_nudft_op.about, tensors, X, uw_matrix(NULL, UW_F32, tensors[K].shape[0], 2)));
    int64_t shape[MOST_AXES + 1];
    for (int axis = 0; axis < MOST_AXES; axis++) {
        double length = options[PLANES + axis];
        int place = axis - (MOST_AXES - axes);
        if ((place < 0) != (bool)isnan(length))
            return uw_invalid("%s is %s, but k has shape %s: one column for each axis of the image",
                              name_of_length(axis), place < 0 ? "set" : "not set",
                              uw_shape_words(&tensors[K]).text);
        if (length < 0 || length > INT32_MAX)
            return uw_invalid("%s is %g; expected 0 to %d", name_of_length(axis), length, INT32_MAX);
        if (place >= 0) shape[place] = (int64_t)length;
    }
    shape[axes] = 2;
    tensors[Y] = uw_dense(NULL, UW_F32, axes + 1, shape);
    return UW_OK;
}

static uw_status infer(uw_tensor *tensors, const double *options) {
    const uw_tensor *k = &tensors[K];
    UW_TRY(uw_check_same_dtype(&uw_nudft_op.about, tensors, K, X));
    if (k->rank != 2 || k->shape[1] < 1 || k->shape[1] > MOST_AXES)
        return uw_invalid("k has shape %s; expected [samples, 1 to %d axes]", uw_shape_words(k).text,
                          MOST_AXES);
    return ((int)options[DIRECTION] == FORWARD ? infer_samples : infer_image)(tensors, options,
                                                                              (int)k->shape[1]);
}

static void arrange(uw_job *job, uw_tensor *views) {
    for (int t = Y; t <= K; t++) job->tensors[t] = views[t];
}

static double whole_tiles(int64_t length, int tile) { return ceil((double)length / tile) * tile; }

/* A tile costs the same however little of it the image fills, and the gather has only a thread for each
 * output. The costs are for one pair of a voxel and a sample, relative to the tensor cores'. */
static const uw_rung *choose(const uw_job *job) {
    enum { MIRRORED_COST = 6, GATHER_COST = 64, THREADS_TO_FILL_AN_SM = 1024, START_COST = 200000000 };
    extents e = extents_of(job);
    bool has_tensor_cores = uw_applies(&uw_nudft_tensor_cores, job);
    double in_tiles = whole_tiles(e.lines, TILE_LINES) * whole_tiles(e.columns, TILE_WIDTH) *
                      whole_tiles(e.samples, TILE_LINES) * (has_tensor_cores ? 1 : MIRRORED_COST);
    double threads = fmax((double)targets_of(e), job->gpu.sms * THREADS_TO_FILL_AN_SM);
    if (threads * (double)sources_of(e) * GATHER_COST <= in_tiles + START_COST) return &uw_nudft_gather;
    return has_tensor_cores ? &uw_nudft_tensor_cores : &uw_nudft_mirrored;
}

const uw_op_definition uw_nudft_op = {
    .about = {.name = "nudft",
              .family = "science",
              .doc = "the Fourier sums between an image and samples at any frequencies: F^H d, or F x",
              .dtypes = 1 << UW_F32,
              .output_count = 1,
              .tensor_count = 3,
              .tensors = {[Y] = {"y", "the image, or the samples if forward"},
                          [X] = {"x",
                                 "[samples, 2], or the image [..., 2] if forward: real and imaginary parts"},
                          [K] = {"k", "[samples, the image's 1 to 3 axes], in cycles per voxel"}},
              .option_count = 4,
              .options = {[DIRECTION] = {"direction",
                                         "adjoint sums x exp(2 pi i k . (n - shape / 2)) over the "
                                         "samples, and forward, with -2 pi i, over the voxels n",
                                         UW_OPTION_CHOICE, ADJOINT, directions},
                          [PLANES] = {"planes", "of the adjoint's image, if it has 3 axes", UW_OPTION_INTEGER,
                                      NAN},
                          [ROWS] = {"rows", "of the adjoint's image, if it has 2 or 3 axes",
                                    UW_OPTION_INTEGER, NAN},
                          [COLUMNS] = {"columns", "of the adjoint's image", UW_OPTION_INTEGER, NAN}},
              .rung_count = UW_LENGTH(rungs)},
    .rungs = rungs,
    .infer = infer,
    .arrange = arrange,
    .choose = choose,
};

/* Any other tensor goes on as it is, for uw_call to judge. */
static uw_tensor as_real_pairs(uw_tensor tensor) {
    if (tensor.dtype != UW_C64 || tensor.rank < 0 || tensor.rank >= UW_MAX_RANK) return tensor;
    for (int axis = 0; axis < tensor.rank; axis++) tensor.strides[axis] *= 2;
    tensor.dtype = UW_F32;
    tensor.shape[tensor.rank] = 2;
    tensor.strides[tensor.rank++] = 1;
    return tensor;
}

uw_status uw_nudft_forward(uw_context *ctx, uw_tensor samples, uw_tensor image, uw_tensor k) {
    return uw_call(ctx, &uw_nudft_op.about, (uw_tensor[]){as_real_pairs(samples), as_real_pairs(image), k},
                   (double[]){FORWARD, NAN, NAN, NAN});
}

uw_status uw_nudft_adjoint(uw_context *ctx, uw_tensor image, uw_tensor samples, uw_tensor k) {
    uw_tensor y = as_real_pairs(image);
    double options[] = {ADJOINT, NAN, NAN, NAN};
    int axes = y.rank - 1;
    if (axes < 1 || axes > MOST_AXES)
        return uw_invalid("nudft: image has %d axes of complex numbers; expected 1 to %d", axes, MOST_AXES);
    for (int axis = 0; axis < axes; axis++) options[COLUMNS - axis] = (double)y.shape[axes - 1 - axis];
    return uw_call(ctx, &uw_nudft_op.about, (uw_tensor[]){y, as_real_pairs(samples), k}, options);
}
