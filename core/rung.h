/* What a rung is, and what it is given. This is the only part of the core that kernels see. */
#pragma once

#include "core/view.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The GPU as rungs should see it: the real one, or another that the caller asked to choose as. */
typedef struct {
    int arch; /* 90 for sm_90 */
    int sms;
    size_t shared_bytes; /* the most that one block can have */
    int max_cluster;     /* blocks in a cluster; 1 where there are none */
    bool fast_doubles;   /* f64 runs near the rate of f32, which not every sm_90 card allows */
    uint32_t amd; /* UW_GFX90A or UW_GFX942, and `arch` is then 75, whose limits they share; otherwise 0 */
} uw_gpu;

enum { UW_COUNTERS = 4096 };

/* What a kernel can find wrong with its data. */
typedef enum { UW_BAD_INDEX = 1, UW_BAD_OFFSETS = 2, UW_BAD_INDEX_AT = 3 } uw_bad_data;

enum { UW_BAD_PLACE_BITS = 30 };

/* An op's flag. report_bad_data sets only its `what`. A kernel that knows which index is bad stores the whole
 * word at once, so that the fields agree however many threads report. */
typedef union {
    uint64_t word;
    struct {
        unsigned what : 32 - UW_BAD_PLACE_BITS, place : UW_BAD_PLACE_BITS;
        int32_t value;
    } fields;
} uw_bad_index;

/* One checked call. The tensors are in the op's own arrangement, and have the layouts that the rung asks for.
 */
typedef struct {
    uw_tensor tensors[UW_MAX_TENSORS];
    double options[UW_MAX_OPTIONS];
    uw_dtype dtype;
    uw_gpu gpu;
    cudaStream_t stream;
    void *scratch;      /* as many bytes as the rung asked for, with any contents */
    unsigned *counters; /* UW_COUNTERS of them: zero before a launch, and a kernel leaves them zero */
    unsigned *bad_data; /* for report_bad_data */
    const struct uw_rung *rung;
    uw_context *ctx;
    bool preparing;              /* the job is uw_prepare's: only the prepared inputs have data */
    const uw_prepared *prepared; /* NULL unless the job is uw_call_prepared's */
} uw_job;

typedef struct uw_rung {
    const char *name;
    const char *idea;
    uint32_t architectures;
    size_t shared_bytes;
    unsigned layouts[UW_MAX_TENSORS];               /* a tensor with another layout is packed */
    const char *(*objection)(const uw_job *job);    /* optional: why it cannot do this job, or NULL */
    size_t (*scratch_bytes)(const uw_job *job);     /* optional */
    void (*launch[UW_DTYPE_COUNT])(const uw_job *); /* NULL for a dtype that it does not take */
    uw_status (*prepare)(const uw_job *job, uw_prepared *prepared); /* if set, it runs only after this */
} uw_rung;

enum { UW_PREPARED_ARRAYS = 16, UW_PREPARED_FACTS = 32 };

struct uw_prepared {
    const uw_rung *rung; /* `prepare` may hand over to another rung, unless this one is forced */
    bool forced;
    int64_t facts[UW_PREPARED_FACTS]; /* the rung's own */

    const uw_op *op;
    uw_tensor tensors[UW_MAX_TENSORS];
    double options[UW_MAX_OPTIONS];
    size_t workspace_bytes;
    void *arrays[UW_PREPARED_ARRAYS];
    int array_count;
};

/* Device memory that lives as long as `prepared`. */
uw_status uw_prepared_memory(uw_prepared *prepared, size_t bytes, void **memory);

/* A launch with what <<<>>> cannot say. */
typedef struct {
    int64_t blocks;
    dim3 threads;
    size_t shared_bytes;
    int cluster; /* blocks per cluster, or 0 */
} uw_grid;

/* Launches a kernel that may start while the one before it is finishing, so it must call
 * wait_for_earlier_kernels() before it touches global memory. A failure is reported by uw_call. */
void uw_launch(const uw_job *job, const void *kernel, uw_grid grid, void **arguments);

/* How many clusters of a kernel the GPU holds at once. */
int uw_resident_clusters(const uw_job *job, const void *kernel, uw_grid grid);

enum { UW_BOX_BYTES = 128 };

/* Describes aligned rows to the TMA unit, which will move boxes of `box_rows` rows by 128 swizzled bytes. The
 * tensor has two axes, or three with a batch. A failure is reported by uw_call, and stops later launches. */
CUtensorMap uw_tensor_map(const uw_job *job, const uw_tensor *tensor, int box_rows);

/* An `objection` for rungs that use tensor maps, whose coordinates have 32 bits. */
const char *uw_too_big_for_tensor_maps(const uw_job *job);

/* Copies between two views of one shape and dtype, whatever their strides. */
void uw_copy(const uw_job *job, const uw_tensor *to, const uw_tensor *from);

/* The same, straight after another copy that has nothing to do with this one. The two may run at once. */
void uw_copy_alongside(const uw_job *job, const uw_tensor *to, const uw_tensor *from);

/* Zeroes 64-bit words. Unlike cudaMemsetAsync, it lets the next kernel start early. */
void uw_zero(const uw_job *job, void *words, int64_t count);

/* The architecture that the library's code for the current device was compiled for. */
cudaError_t uw_compiled_arch(int *arch);

#ifdef __cplusplus
}
#endif
