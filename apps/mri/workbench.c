/* Uses ops: nudft add dgmm gemv */
#include "apps/mri/workbench.h"

#include "apps/bytes.h"

#include <assert.h>
#include <cuda_runtime_api.h>
#include <omp.h>

static void note_status(mri_workbench *bench, uw_status status) {
    if (status != UW_OK) bench->failed = !fail_as(bench->why, status, "%s", uw_error_message());
}

static void note_error(mri_workbench *bench, cudaError_t error) {
    if (error == cudaErrorMemoryAllocation)
        bench->failed = !fail_as(bench->why, UW_OUT_OF_MEMORY, "the scan does not fit in the GPU's memory");
    else if (error != cudaSuccess)
        bench->failed = !fail_as(bench->why, UW_CUDA_ERROR, "CUDA failed: %s", cudaGetErrorString(error));
}

#define CALL(call) (bench->failed ? (void)0 : note_status(bench, call))
#define CALL_CUDA(call) (bench->failed ? (void)0 : note_error(bench, call))

void mri_clear(mri_workbench *bench, uw_tensor array) {
    CALL_CUDA(cudaMemsetAsync(array.data, 0, bytes_of(&array), NULL));
}

static uw_tensor new_array(mri_workbench *bench, uw_tensor array, const void *host) {
    assert(bench->array_count < MRI_MOST_ARRAYS);
    CALL_CUDA(cudaMalloc(&array.data, bytes_of(&array)));
    bench->arrays[bench->array_count++] = array.data;
    if (host)
        CALL_CUDA(cudaMemcpy(array.data, host, bytes_of(&array), cudaMemcpyHostToDevice));
    else
        mri_clear(bench, array);
    return array;
}

uw_tensor mri_new_reals(mri_workbench *bench, int64_t count, const float *host) {
    return new_array(bench, uw_vector(NULL, UW_F32, count), host);
}

uw_tensor mri_new_image(mri_workbench *bench, mri_grid grid, const float complex *host) {
    int64_t shape[MRI_MOST_AXES + 1];
    for (int axis = 0; axis <= grid.axes; axis++) shape[axis] = axis < grid.axes ? grid.shape[axis] : 2;
    return new_array(bench, uw_dense(NULL, UW_F32, grid.axes + 1, shape), host);
}

uw_tensor mri_new_samples(mri_workbench *bench, int64_t count, const float complex *host) {
    return new_array(bench, uw_matrix(NULL, UW_F32, count, 2), host);
}

void mri_download(mri_workbench *bench, void *host, uw_tensor from) {
    CALL_CUDA(cudaMemcpy(host, from.data, bytes_of(&from), cudaMemcpyDeviceToHost));
}

mri_workbench mri_open_workbench(const mri_scan *scan, const char *rung, failure *why) {
    mri_workbench made = {.why = why}, *bench = &made;
    CALL(uw_context_create(&made.sums, NULL));
    CALL(uw_context_create(&made.others, NULL));
    CALL(uw_context_force_rung(made.sums, rung));
    made.k = new_array(bench, uw_matrix(NULL, UW_F32, scan->samples, scan->grid.axes), scan->k);
    made.dot = mri_new_reals(bench, 1, NULL);
    return made;
}

bool mri_close_workbench(mri_workbench *bench) {
    CALL(uw_context_check(bench->sums));
    while (bench->array_count) cudaFree(bench->arrays[--bench->array_count]);
    uw_context_destroy(bench->sums);
    uw_context_destroy(bench->others);
    return !bench->failed;
}

void mri_forward(mri_workbench *bench, uw_tensor samples, uw_tensor image) {
    CALL(uw_nudft_forward(bench->sums, samples, image, bench->k));
}

void mri_adjoint(mri_workbench *bench, uw_tensor image, uw_tensor samples) {
    CALL(uw_nudft_adjoint(bench->sums, image, samples, bench->k));
}

void mri_add(mri_workbench *bench, uw_tensor y, uw_tensor a, double factor, uw_tensor b) {
    CALL(uw_add(bench->others, y, a, b, factor));
}

void mri_weigh(mri_workbench *bench, uw_tensor values, uw_tensor weights) {
    uw_tensor pairs = uw_matrix(values.data, UW_F32, uw_count(&weights), 2);
    CALL(uw_dgmm(bench->others, pairs, pairs, weights, UW_LEFT));
}

double mri_dot(mri_workbench *bench, uw_tensor a, uw_tensor b) {
    const uw_tensor none = {0};
    float product = 0;
    CALL(uw_gemv(bench->others, bench->dot, uw_matrix(a.data, UW_F32, 1, uw_count(&a)),
                 uw_vector(b.data, UW_F32, uw_count(&b)), none, none, 1, 0));
    mri_download(bench, &product, bench->dot);
    return product;
}

double mri_seconds(mri_workbench *bench) {
    CALL(uw_context_check(bench->sums));
    return omp_get_wtime();
}
