/* Descriptions of tensors for the TMA unit. */
#include "core/context.h"
#include "core/image_maps.h"

#ifndef UPWARP_HIP

enum { MOST_AXES = 5 };

/* An encoder is a driver function. Asking the runtime for it keeps libcuda off our link line. */
static bool find_encoder(const uw_job *job, const char *name, void **encoder) {
    if (*encoder) return true;
#if CUDART_VERSION >= 12050
    enum { FIRST_WITH_TENSOR_MAPS = 12000 };
    cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, encoder, FIRST_WITH_TENSOR_MAPS, cudaEnableDefault, NULL);
#else
    cudaError_t error = cudaGetDriverEntryPoint(name, encoder, cudaEnableDefault, NULL);
#endif
    return uw_going_well(job, error || *encoder ? error : cudaErrorSymbolNotFound,
                         "finding the tensor map encoder");
}

static void check_encoding(const uw_job *job, CUresult result) {
    uw_going_well(job, result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue, "encoding a tensor map");
}

/* A tensor as the encoders take it: from the innermost axis outwards, with strides in bytes. */
typedef struct {
    CUtensorMapDataType type;
    cuuint32_t per_row; /* of a box */
    cuuint64_t shape[MOST_AXES], strides[MOST_AXES];
} description;

static description describe(const uw_tensor *tensor) {
    /* The TMA unit only moves our elements, so all it needs to know is their size. */
    static const CUtensorMapDataType of_size[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                                  [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                                  [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                                  [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
    size_t size = uw_dtype_size(tensor->dtype);
    description d = {of_size[size], UW_BOX_BYTES / size};
    for (int i = 0; i < tensor->rank; i++) {
        int axis = tensor->rank - 1 - i;
        d.shape[i] = tensor->shape[axis];
        d.strides[i] = tensor->strides[axis] * size;
        /* An axis of length 1 may have any stride, but the encoder wants an aligned one. */
        if (i > 0 && d.shape[i] == 1)
            d.strides[i] =
                i > 1 ? d.strides[i - 1] : (d.shape[0] * size / UW_CHUNK_BYTES + 1) * UW_CHUNK_BYTES;
    }
    return d;
}

static CUtensorMap box_map(const uw_job *job, const uw_tensor *tensor, description d, const int *box) {
    CUtensorMap map = {0};
    if (!find_encoder(job, "cuTensorMapEncodeTiled", (void **)&job->ctx->encode_tensor_map)) return map;
    cuuint32_t lengths[MOST_AXES] = {d.per_row}, steps[] = {1, 1, 1, 1, 1};
    for (int i = 1; i < tensor->rank; i++) lengths[i] = box[tensor->rank - 1 - i];
    check_encoding(job, job->ctx->encode_tensor_map(
                            &map, d.type, tensor->rank, tensor->data, d.shape, d.strides + 1, lengths, steps,
                            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                            CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

CUtensorMap uw_box_map(const uw_job *job, const uw_tensor *tensor, const int *box) {
    return box_map(job, tensor, describe(tensor), box);
}

CUtensorMap uw_tf32_map(const uw_job *job, const uw_tensor *tensor, const int *box) {
    description d = describe(tensor);
    d.type = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
    return box_map(job, tensor, d, box);
}

CUtensorMap uw_tensor_map(const uw_job *job, const uw_tensor *tensor, int box_rows) {
    int box[] = {1, box_rows};
    return uw_box_map(job, tensor, tensor->rank == 2 ? box + 1 : box);
}

/* The encoder counts the last corner from the image's last pixel. */
static int64_t last_corner(uw_corners corners, int64_t length) {
    return corners.first + (corners.count - 1) * corners.stride - (length - 1);
}

bool uw_patch_map_fits(uw_corners corners, int64_t length, int64_t reach) {
    enum { LONGEST_STRIDE = 8 };
    int64_t last = last_corner(corners, length);
    return corners.first >= INT8_MIN && corners.first <= INT8_MAX && last >= INT8_MIN && last <= INT8_MAX &&
           corners.stride <= LONGEST_STRIDE && reach <= UINT8_MAX;
}

CUtensorMap uw_patch_map(const uw_job *job, const uw_tensor *images, uw_corners down, uw_corners across,
                         int pixels) {
    CUtensorMap map = {0};
    if (!find_encoder(job, "cuTensorMapEncodeIm2col", (void **)&job->ctx->encode_patch_map)) return map;
    description d = describe(images);
    int first[] = {(int)across.first, (int)down.first};
    int last[] = {(int)last_corner(across, images->shape[2]), (int)last_corner(down, images->shape[1])};
    cuuint32_t steps[] = {1, across.stride, down.stride, 1};
    check_encoding(job, job->ctx->encode_patch_map(&map, d.type, images->rank, images->data, d.shape,
                                                   d.strides + 1, first, last, d.per_row, pixels, steps,
                                                   CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                                   CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

#endif

const char *uw_too_big_for_tensor_maps(const uw_job *job) {
    enum { LONGEST = INT32_MAX - 1024 }; /* leaves room for the tile that hangs over the edge */
    for (int t = 0; t < UW_MAX_TENSORS; t++)
        for (int i = 0; i < job->tensors[t].rank; i++)
            if (job->tensors[t].shape[i] > LONGEST) return "TMA coordinates have 32 bits";
    return NULL;
}
