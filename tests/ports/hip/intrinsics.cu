// Prints what CUDA's intrinsics and our PTX wrappers give. The test compares NVIDIA's answers with those of
// the build for AMD. A block is a wavefront and a half.
#include "core/rung.h"
#include "device/fp8_pairs.cuh"
#include "device/ptx/load_if.cuh"
#include "device/ptx/math.cuh"
#include "device/ptx/vote.cuh"
#include "device/reduce.cuh"
#include "device/scan.cuh"

#include <stdio.h>

constexpr int THREADS = 3 * WARP, MOST_PROBES = 64;

DEVICE unsigned scrambled(unsigned x) {
    x = (x + 1) * 0x9e3779b9;
    return x ^ x >> 15;
}
DEVICE unsigned bits_or_nan(float x) { return x == x ? __float_as_uint(x) : 1; }

// A hash of `convert` over every f16 but NaN, and over floats near each that lie on and beside ties.
template <typename Convert> DEVICE unsigned over_floats(Convert convert) {
    unsigned hash = 0;
    for (unsigned i = threadIdx.x; i < 1 << 16; i += THREADS) {
        float x = unpack_pair<f16>(i).x;
        if (x == x) hash = scrambled(hash ^ convert(x));
        if (isfinite(x)) hash = scrambled(hash ^ convert(__uint_as_float(__float_as_uint(x) + 1)));
    }
    return hash;
}

#define PROBE(...)                                                                                           \
    results[probe * THREADS + threadIdx.x] = (__VA_ARGS__), atomicMax(&lines[probe++], __LINE__)

__global__ void ask(unsigned *results, int *lines, const uint16_t *zero) {
    unsigned a = scrambled(threadIdx.x), b = scrambled(a), c = scrambled(b), warp = threadIdx.x / WARP,
             probe = 0;
    PROBE(__shfl_sync(ALL_LANES, a, 5));
    PROBE(__shfl_sync(ALL_LANES, a, b % 100));
    PROBE(__shfl_sync(ALL_LANES, a, b % 100, 8));
    PROBE(__shfl_sync(ALL_LANES, (uint64_t)a << 32 | b, 31) >> 16);
    PROBE(__shfl_xor_sync(ALL_LANES, a, 17));
    PROBE(__shfl_up_sync(ALL_LANES, a, 3));
    PROBE(__shfl_down_sync(ALL_LANES, a, 3));
    PROBE(__ballot_sync(ALL_LANES, a & 1));
    PROBE(__any_sync(ALL_LANES, threadIdx.x == 40));
    PROBE(__all_sync(ALL_LANES, threadIdx.x != 40));
    PROBE(__match_any_sync(ALL_LANES, a & 0x80000003));
    PROBE(lanes_that_agree(a, 4));
    PROBE(lanes_in_all(a, b, c));
    PROBE(warp_min(a));
    PROBE(warp_scan<plus<unsigned>>(a));
    PROBE(group_reduce<plus<unsigned>>(a, 16));
    PROBE(__syncthreads_count(a & 1));
    PROBE(__syncthreads_or(threadIdx.x == 70) + 2 * __syncthreads_or(false));

    // The halves of a wavefront take different branches, and loop for different times.
    PROBE(warp % 2 ? __shfl_up_sync(ALL_LANES, a, 1) : __ballot_sync(ALL_LANES, b & 1));
    unsigned passed_on = a;
    for (unsigned i = 0; i < 4 - warp; i++) passed_on = __shfl_xor_sync(ALL_LANES, passed_on, 1 << i) + i;
    PROBE(passed_on);

    PROBE(__byte_perm(a, b, c & 0x7777));
    PROBE(__funnelshift_l(a, b, threadIdx.x) ^ __funnelshift_r(b, c, threadIdx.x));
    PROBE(__funnelshift_lc(a, b, threadIdx.x) ^ __funnelshift_rc(b, c, threadIdx.x));
    PROBE(signed_byte_pair<0>(a) ^ signed_byte_pair<2>(b));
    PROBE(__dp4a((int)a, (int)b, (int)c >> 8));
    PROBE(__umulhi(a, b) ^ __umul64hi((uint64_t)a * b, (uint64_t)b * c));
    PROBE(__ffs(a & b & c & 0xf0) + 64 * __clzll((uint64_t)a >> threadIdx.x % 64));
    PROBE(min((int)a, b) + max((int64_t)(int)a, (int64_t)(int)b));
    PROBE(__float2uint_rz(__uint_as_float(a)));
    PROBE(__float2ull_rn((int)threadIdx.x * 0.25f - 2));
    PROBE(load_if(a & 1, a & 1 ? zero : nullptr));

    PROBE(over_floats([](float x) { return pack_fp8_pair<e4m3>(x, -x / 3); }));
    PROBE(over_floats([](float x) { return pack_fp8_pair<e5m2>(x, -x / 3); }));
    PROBE(over_floats([](float x) { return pack_pair<bf16>(x, x * 1e-38f); }));
    PROBE(over_floats([](float x) { return __bfloat16_as_ushort(__double2bfloat16(x * 1e-35 * x)); }));
    for (unsigned byte = threadIdx.x; byte < 3 * THREADS; byte += THREADS) {
        PROBE(bits_or_nan(unpack_fp8_pair<e4m3>(byte << 8).y));
        PROBE(bits_or_nan(unpack_fp8_pair<e5m2>(byte).x));
    }
}

int main() {
    static struct {
        unsigned results[MOST_PROBES][THREADS];
        int lines[MOST_PROBES];
        uint16_t zero;
    } here, *there;
    cudaMalloc((void **)&there, sizeof here);
    cudaMemset(there, 0, sizeof here);
    ask<<<1, THREADS>>>(*there->results, there->lines, &there->zero);
    if (cudaMemcpy(&here, there, sizeof here, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
    for (int probe = 0; here.lines[probe]; probe++) {
        printf("line %d:", here.lines[probe]);
        for (unsigned result : here.results[probe]) printf(" %x", result);
        printf("\n");
    }
}
