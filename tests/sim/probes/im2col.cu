// Tensor copies in im2col mode: windows that wrap round rows and images, with strides, padding and taps.
#include "hopper.cuh"

enum { THREADS = 64, CHANNELS = 8, WIDTH = 5, HEIGHT = 4, IMAGES = 3, PIXELS = 24, BOX_CHANNELS = 4 };
enum { WORDS = PIXELS * BOX_CHANNELS, TENSOR_WORDS = CHANNELS * WIDTH * HEIGHT * IMAGES };

// Pairs are {across, down}.
struct windows {
    int lower[2], upper[2];
    cuuint32_t stride[2];
};

__global__ void load_patches(uint32_t *out, const __grid_constant__ CUtensorMap map, int4 first,
                             ushort2 tap) {
    __shared__ __align__(128) uint32_t box[WORDS];
    __shared__ uint64_t full;
    block_mbarrier_init(&full, 1);
    if (threadIdx.x == 0) {
        mbarrier_arrive_expect(&full, sizeof box);
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(shared_address(box)),
                     "l"(&map), "r"(shared_address(&full)), "r"(first.x), "r"(first.y), "r"(first.z),
                     "r"(first.w), "h"(tap.x), "h"(tap.y)
                     : "memory");
    }
    mbarrier_wait(&full, 0);
    block_copy(out, box, WORDS);
}

__global__ void store_pixels(const __grid_constant__ CUtensorMap map, int4 first) {
    __shared__ __align__(128) uint32_t box[WORDS];
    block_fill(box, WORDS, TENSOR_WORDS);
    proxy_fence();
    __syncthreads();
    if (threadIdx.x != 0) return;
    asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group "
                 "[%0, {%2, %3, %4, %5}], [%1];" ::"l"(&map),
                 "r"(shared_address(box)), "r"(first.x), "r"(first.y), "r"(first.z), "r"(first.w)
                 : "memory");
    bulk_commit_and_wait();
}

static uint32_t *new_images() { return device_array<uint32_t>(TENSOR_WORDS, scramble); }

static CUresult encode(CUtensorMap *map, windows w, uint32_t *images = new_images()) {
    void *function;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeIm2col", &function, 12000, cudaEnableDefault));
    const cuuint64_t sizes[] = {CHANNELS, WIDTH, HEIGHT, IMAGES};
    const cuuint64_t pitches[] = {4 * CHANNELS, 4 * CHANNELS * WIDTH, 4 * CHANNELS * WIDTH * HEIGHT};
    const cuuint32_t steps[] = {1, w.stride[0], w.stride[1], 1};
    return ((PFN_cuTensorMapEncodeIm2col_v12000)function)(
        map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 4, images, sizes, pitches, w.lower, w.upper, BOX_CHANNELS,
        PIXELS, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static void probe_patches(const char *name, windows w, int4 first, ushort2 tap) {
    CUtensorMap map;
    CHECK((cudaError_t)encode(&map, w));
    probe(name, load_patches, 1, THREADS, WORDS, map, first, tap);
}

static void probe_store(const char *name, int4 first) {
    CUtensorMap map;
    uint32_t *images = new_images();
    CHECK((cudaError_t)encode(&map, {{0, 0}, {0, 0}, {1, 1}}, images));
    store_pixels<<<1, THREADS>>>(map, first);
    show(name, images, TENSOR_WORDS);
}

static void probe_refusal(const char *name, windows w) {
    CUtensorMap map;
    printf("%s: status %d\n", name, encode(&map, w));
}

int main() {
    probe_patches("every pixel", {{0, 0}, {0, 0}, {1, 1}}, {4, 2, 1, 0}, {0, 0});
    probe_patches("a padded window's first tap", {{-1, -1}, {-1, -1}, {1, 1}}, {0, -1, -1, 0}, {0, 0});
    probe_patches("a later tap", {{-1, -2}, {-1, 0}, {1, 1}}, {0, 2, 1, 0}, {2, 1});
    probe_patches("strides", {{-1, 0}, {0, 0}, {2, 3}}, {0, 1, 0, 0}, {1, 0});
    probe_patches("corners inside the image", {{1, 1}, {-1, -1}, {1, 1}}, {0, 2, 1, 0}, {1, 1});
    probe_patches("past the last image", {{0, 0}, {0, 0}, {1, 1}}, {0, 3, 2, 2}, {0, 0});
    probe_store("a store", {4, 3, 2, 0});
    probe_store("a store past the last image", {0, 1, 3, 2});
    probe_refusal("a corner of more than 8 bits", {{-129, 0}, {0, 0}, {1, 1}});
    probe_refusal("a stride of more than 8", {{0, 0}, {0, 0}, {9, 1}});
}
