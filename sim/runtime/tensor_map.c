// The driver's functions for tensor maps, which a program gets from the runtime by name.
#include "runtime/call.h"
#include "runtime/gpu.h"

#include <cuda.h>

enum { TMA_ALIGNMENT = 16, MAP_ALIGNMENT = 64, LONGEST_BOX = 256, LONGEST_STEP = 8, FIRST_WITH_TMA = 90 };

_Static_assert(sizeof(TensorMap) <= sizeof(CUtensorMap), "the engine's description must fit in CUDA's");

static const struct {
    uint8_t bytes;
    bool is_float;
} data_types[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {1, false},   [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {2, false},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {4, false},  [CU_TENSOR_MAP_DATA_TYPE_INT32] = {4, false},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {8, false},  [CU_TENSOR_MAP_DATA_TYPE_INT64] = {8, false},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {2, true},  [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {2, true},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {4, true},  [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {4, true},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {4, true}, [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {4, true},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {8, true},
};

static bool is_aligned(const void *pointer, uint64_t bytes) {
    return pointer && address_of(pointer) % bytes == 0;
}
static bool is_from_1_to(uint64_t value, uint64_t most) { return value >= 1 && value <= most; }

static bool set_dimensions(TensorMap *map, const cuuint64_t *sizes, const cuuint64_t *strides,
                           const cuuint32_t *box, const cuuint32_t *steps) {
    if (!sizes || !box || !steps || (map->rank > 1 && !strides)) return false;
    for (unsigned i = 0; i < map->rank; i++) {
        if (!is_from_1_to(sizes[i], UINT64_C(1) << 32) || !is_from_1_to(box[i], LONGEST_BOX) ||
            !is_from_1_to(steps[i], LONGEST_STEP))
            return false;
        map->size[i] = sizes[i];
        map->box[i] = (uint16_t)box[i];
        map->element_stride[i] = (uint8_t)steps[i];
    }
    for (unsigned i = 0; i + 1 < map->rank; i++) {
        if (strides[i] % TMA_ALIGNMENT || strides[i] >> 40) return false;
        map->stride[i] = strides[i];
    }
    unsigned row_bytes = box[0] * map->element_bytes;
    return row_bytes % TMA_ALIGNMENT == 0 && (!map->swizzle_bytes || row_bytes <= map->swizzle_bytes);
}

static CUresult encode_tiled(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *data,
                             const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                             const cuuint32_t *steps, CUtensorMapInterleave interleave,
                             CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                             CUtensorMapFloatOOBfill fill) {
    BEGIN_CALL;
    if (gpu->architecture < FIRST_WITH_TMA) return CUDA_ERROR_NOT_SUPPORTED;
    if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) {
        fail_as_unsupported("an interleaved tensor map");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    if (!is_aligned(result, MAP_ALIGNMENT) || address_of(data) % TMA_ALIGNMENT ||
        type >= COUNT_OF(data_types) || !is_from_1_to(rank, TENSOR_MAX_RANK) ||
        swizzle > CU_TENSOR_MAP_SWIZZLE_128B || promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B ||
        fill > data_types[type].is_float)
        return CUDA_ERROR_INVALID_VALUE;

    TensorMap map;
    memset(&map, 0, sizeof map); // the padding too
    map.magic = TENSOR_MAP_MAGIC;
    map.address = address_of(data);
    map.rank = (uint8_t)rank;
    map.data_type = (uint8_t)type;
    map.element_bytes = data_types[type].bytes;
    map.swizzle_bytes = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : TMA_ALIGNMENT << swizzle;
    map.fills_with_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    if (!set_dimensions(&map, sizes, strides, box, steps)) return CUDA_ERROR_INVALID_VALUE;
    memset(result, 0, sizeof *result);
    memcpy(result, &map, sizeof map);
    return CUDA_SUCCESS;
}

static CUresult encode_im2col(CUtensorMap *result, CUtensorMapDataType type, cuuint32_t rank, void *data,
                              const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
                              const int *upper, cuuint32_t channels, cuuint32_t pixels,
                              const cuuint32_t *steps, CUtensorMapInterleave interleave,
                              CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                              CUtensorMapFloatOOBfill fill) {
    enum { MOST_PIXELS = 1024 };
    if (rank != 4) {
        fail_as_unsupported("an im2col tensor map that does not have four dimensions");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    CUresult status =
        encode_tiled(result, type, rank, data, sizes, strides, (cuuint32_t[]){channels, 1, 1, 1}, steps,
                     interleave, swizzle, promotion, fill);
    if (status != CUDA_SUCCESS) return status;
    if (!lower || !upper || !is_from_1_to(pixels, MOST_PIXELS)) return CUDA_ERROR_INVALID_VALUE;
    TensorMap *map = (TensorMap *)result;
    map->is_im2col = true;
    map->box[1] = (uint16_t)pixels;
    for (int i = 0; i < 2; i++) {
        if (MIN(lower[i], upper[i]) < INT8_MIN || MAX(lower[i], upper[i]) > INT8_MAX ||
            (int64_t)sizes[i + 1] + upper[i] <= lower[i])
            return CUDA_ERROR_INVALID_VALUE;
        map->lower[i] = (int16_t)lower[i];
        map->upper[i] = (int16_t)upper[i];
    }
    return CUDA_SUCCESS;
}

static CUresult replace_address(CUtensorMap *encoded, void *data) {
    if (!is_aligned(encoded, MAP_ALIGNMENT) || !is_aligned(data, TMA_ALIGNMENT))
        return CUDA_ERROR_INVALID_VALUE;
    ((TensorMap *)encoded)->address = address_of(data);
    return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *outcome) {
    BEGIN_CALL;
    REQUIRE_VALID(name && function && version <= CUDART_VERSION && flags <= cudaEnablePerThreadDefaultStream);
    *function = NULL;
    if (strcmp(name, "cuTensorMapEncodeTiled") == 0) *function = encode_tiled;
    if (strcmp(name, "cuTensorMapEncodeIm2col") == 0) *function = encode_im2col;
    if (strcmp(name, "cuTensorMapReplaceAddress") == 0) *function = replace_address;
    if (outcome) *outcome = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return *function ? cudaSuccess : fail_as_unsupported(text("the driver's function %s", name));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *outcome) {
    BEGIN_CALL;
    return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, outcome);
}
