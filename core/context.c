/* A context's life, its settings and its memory. */
#include "core/context.h"

#include "core/op.h"

#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, FIRST_WORKSPACE_BYTES = 1024 * KIB };

/* From the "Technical specifications per compute capability" table of NVIDIA's programming guide. */
static const uw_gpu architectures[] = {
    {.arch = 75, .shared_bytes = 64 * KIB, .max_cluster = 1},
    {.arch = 80, .shared_bytes = 163 * KIB, .max_cluster = 1},
    {.arch = 86, .shared_bytes = 99 * KIB, .max_cluster = 1},
    {.arch = 89, .shared_bytes = 99 * KIB, .max_cluster = 1},
    {.arch = 90, .shared_bytes = 227 * KIB, .max_cluster = 16},
    {.arch = 100, .shared_bytes = 227 * KIB, .max_cluster = 16},
    {.arch = 120, .shared_bytes = 99 * KIB, .max_cluster = 8},
};

static uw_status describe_gpu(int device, uw_gpu *gpu) {
    const char *doing = "reading the GPU's limits";
    int shared_bytes;
    UW_TRY(uw_from_cuda(cudaDeviceGetAttribute(&gpu->sms, cudaDevAttrMultiProcessorCount, device), doing));
    UW_TRY(uw_from_cuda(
        cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), doing));
    gpu->shared_bytes = (size_t)shared_bytes;

    /* A new GPU that runs older PTX has only the instructions of that PTX. */
    cudaError_t error = uw_compiled_arch(&gpu->arch);
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
        cudaGetLastError();
        return uw_fail(UW_UNSUPPORTED, "this build has no code for the GPU: add it to UPWARP_ARCHITECTURES");
    }

#ifdef UPWARP_HIP
    hipDeviceProp_t about;
    UW_TRY(uw_from_cuda(hipGetDeviceProperties(&about, device), doing));
    gpu->amd = strncmp(about.gcnArchName, "gfx942", strlen("gfx942")) == 0 ? UW_GFX942 : UW_GFX90A;
    gpu->arch = 75;
#else
    int cost_of_doubles;
    UW_TRY(uw_from_cuda(
        cudaDeviceGetAttribute(&cost_of_doubles, cudaDevAttrSingleToDoublePrecisionPerfRatio, device),
        doing));
    gpu->fast_doubles = cost_of_doubles <= 4;
#endif

    /* 8 blocks a cluster work wherever clusters do; 16 need a whole data-centre GPU, not a slice of one. */
    bool whole_data_centre_gpu = gpu->arch < 110 && gpu->sms >= 100;
    gpu->max_cluster = gpu->arch < 90 ? 1 : whole_data_centre_gpu ? 16 : 8;
    return uw_from_cuda(error, "loading the kernels");
}

/* CUDA forbids allocation while a stream is being captured, unless the thread says that it is safe. */
static void swap_capture_mode(enum cudaStreamCaptureMode *mode) { cudaThreadExchangeStreamCaptureMode(mode); }

/* On a stream of their own: the caller's may be capturing, and would only record the memset. */
static uw_status make_counters(uw_context *ctx) {
    const char *doing = "making the context's counters";
    size_t bytes = UW_COUNTERS * sizeof *ctx->counters;
    cudaStream_t stream;
    UW_TRY(uw_from_cuda(cudaMalloc((void **)&ctx->counters, bytes), doing));
    UW_TRY(uw_from_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), doing));
    cudaError_t error = cudaMemsetAsync(ctx->counters, 0, bytes, stream);
    if (error == cudaSuccess) error = cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    return uw_from_cuda(error, doing);
}

uw_status uw_context_create(uw_context **result, void *stream) {
    if (!result) return uw_invalid("ctx is NULL; expected the address of a context pointer");
    *result = NULL;
    int device;
    UW_TRY(uw_from_cuda(cudaGetDevice(&device), "looking for a GPU"));
    uw_context *ctx = calloc(1, sizeof *ctx);
    if (!ctx) return uw_fail(UW_OUT_OF_MEMORY, "no host memory for a context");
    ctx->device = device;
    ctx->stream = stream;

    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    swap_capture_mode(&mode);
    uw_status status = describe_gpu(device, &ctx->real_gpu);
    if (status == UW_OK) status = make_counters(ctx);
    if (status == UW_OK) status = uw_make_bad_data_flags(ctx);
    swap_capture_mode(&mode);

    ctx->gpu = ctx->real_gpu;
    if (status == UW_OK)
        *result = ctx;
    else
        uw_context_destroy(ctx);
    return status;
}

void uw_context_destroy(uw_context *ctx) {
    if (!ctx) return;
    if (ctx->counters) cudaFree(ctx->counters);
    if (ctx->bad_data) cudaFreeHost(ctx->bad_data);
    for (int i = 0; i < ctx->workspace_count; i++) cudaFree(ctx->workspaces[i]);
    free(ctx);
}

uw_status uw_check_context(const uw_context *ctx) {
    return ctx ? UW_OK : uw_invalid("ctx is NULL; expected a context from uw_context_create");
}

uw_status uw_context_set_workspace(uw_context *ctx, void *memory, size_t bytes) {
    UW_TRY(uw_check_context(ctx));
    if ((uintptr_t)memory % UW_WORKSPACE_ALIGNMENT)
        return uw_invalid("workspace is at %p; expected a multiple of %d", memory, UW_WORKSPACE_ALIGNMENT);
    if (memory && bytes) UW_TRY(uw_check_device_memory(ctx, "workspace", memory));
    ctx->lent = memory;
    ctx->lent_bytes = bytes;
    return UW_OK;
}

uw_status uw_context_force_rung(uw_context *ctx, const char *rung) {
    if (!ctx) return uw_check_context(ctx);
    if (!rung) rung = "";
    size_t length = strlen(rung);
    if (length >= sizeof ctx->forced_rung) return uw_invalid("no op has a rung called \"%.64s\"", rung);
    memcpy(ctx->forced_rung, rung, length + 1);
    return UW_OK;
}

const char *uw_context_last_rung(const uw_context *ctx) { return ctx ? ctx->last_rung : NULL; }

uw_status uw_context_choose_as(uw_context *ctx, int architecture) {
    UW_TRY(uw_check_context(ctx));
    if (ctx->real_gpu.amd)
        return uw_fail(UW_UNSUPPORTED, "an AMD GPU cannot stand in for sm_%d", architecture);
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++) {
        uw_gpu gpu = architectures[i], real = ctx->real_gpu;
        if (gpu.arch != architecture) continue;
        /* No rung uses what came after sm_90, so an sm_90 GPU can stand in for newer ones too. */
        bool has_instructions =
            gpu.arch == 90 ? real.arch == 90 : real.arch >= (gpu.arch < 90 ? gpu.arch : 90);
        if (!has_instructions || gpu.shared_bytes > real.shared_bytes)
            return uw_fail(UW_UNSUPPORTED, "this sm_%d GPU cannot run the rungs of sm_%d", real.arch,
                           gpu.arch);
        gpu.sms = real.sms;
        gpu.fast_doubles = real.fast_doubles;
        if (gpu.max_cluster > real.max_cluster) gpu.max_cluster = real.max_cluster;
        ctx->gpu = gpu;
        return UW_OK;
    }
    return uw_invalid("architecture is %d; expected 75, 80, 86, 89, 90, 100 or 120", architecture);
}

static uw_status grow_workspace(uw_context *ctx, size_t needed) {
    size_t bytes = ctx->workspace_count ? 2 * ctx->workspace_bytes : FIRST_WORKSPACE_BYTES;
    if (bytes < needed) bytes = needed;
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    swap_capture_mode(&mode);
    uw_status status =
        uw_from_cuda(cudaMalloc(&ctx->workspaces[ctx->workspace_count], bytes), "allocating it");
    swap_capture_mode(&mode);
    if (status != UW_OK) return uw_fail(status, "a workspace of %zu bytes: %s", bytes, uw_error_message());
    ctx->workspace_count++;
    ctx->workspace_bytes = bytes;
    return UW_OK;
}

uw_status uw_workspace(uw_context *ctx, size_t bytes, char **memory) {
    *memory = ctx->lent;
    if (ctx->lent && bytes > ctx->lent_bytes)
        return uw_fail(UW_OUT_OF_MEMORY, "workspace has %zu bytes; expected at least %zu", ctx->lent_bytes,
                       bytes);
    if (ctx->lent || bytes == 0) return UW_OK;
    if (bytes > ctx->workspace_bytes) UW_TRY(grow_workspace(ctx, bytes));
    *memory = ctx->workspaces[ctx->workspace_count - 1];
    return UW_OK;
}

uw_status uw_check_device_memory(uw_context *ctx, const char *name, const void *pointer) {
    const void **known = &ctx->known_pointers[uw_slot_of(pointer, UW_KNOWN_POINTERS)];
    if (*known == pointer) return UW_OK;
    struct cudaPointerAttributes about;
    UW_TRY(uw_from_cuda(cudaPointerGetAttributes(&about, pointer), "looking up a pointer"));
    if (about.type == cudaMemoryTypeUnregistered)
        return uw_invalid("%s is at %p, in host or freed memory; expected GPU memory", name, pointer);
    if (about.type == cudaMemoryTypeDevice && about.device != ctx->device)
        return uw_invalid("%s is on GPU %d; expected GPU %d, the context's", name, about.device, ctx->device);
    if (about.type == cudaMemoryTypeDevice)
        *known = pointer; /* pinned pages may become ordinary ones again */
    return UW_OK;
}
