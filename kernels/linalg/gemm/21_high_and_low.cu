// tf32 loses 13 bits of each input. But what it loses is itself nearly a tf32, so x = high + low, and
// a b = a.high b.high + a.high b.low + a.low b.high, to within f32's rounding. Three products on the tensor
// cores are still faster than one on the CUDA cores.
//
// The tensor cores cut their sums off rather than round them, and over a long K that error piles up. So they
// sum only 32 terms, small parts first, and the CUDA cores keep the total.
#include "device/ptx/wgmma_tf32.cuh"
#include "high_and_low.cuh"

constexpr int BM = 128, BN = 128;
typedef tiling<BM, BN, 6, 2> Tiling;
typedef Tiling::Ring Ring;

// Starts the four products of a stage's row, and does not wait.
template <bool ADDS = true> DEVICE void multiply_parts(float (&sums)[BN / 8][4], Ring of_a, Ring of_b) {
    uint64_t a = wgmma_descriptor(memory_of(of_a) + uniform_warp_number() / 4 * BOX_BYTES, BOX_BYTES);
    uint64_t b = wgmma_descriptor(memory_of(of_b) + BM * UW_BOX_BYTES, BOX_BYTES);
    wgmma_tf32<ADDS>(sums, a, b);
#pragma unroll
    for (int i = 1; i < WORDS / 8; i++) wgmma_tf32(sums, a + i * NEXT_EIGHT_WORDS, b + i * NEXT_EIGHT_WORDS);
}

// Stages come in twos: the high parts of both operands, and then the low. While one warpgroup adds to its
// subtotals, the other has the tensor cores.
DEVICE void add_step(Ring &stages, float (&sums)[BN / 8][4], float (&subtotals)[BN / 8][4]) {
    Ring high = stages;
    advance(stages);
    Ring low = stages;
    advance(stages);
    wait_until_full(high);
    wait_until_full(low);
    wgmma_begin();
    multiply_parts<false>(sums, high, low);
    multiply_parts(sums, low, high);
    multiply_parts(sums, high, high);
    wgmma_commit();
    wgmma_finish(sums);
    release(high);
    release(low);
#pragma unroll
    for (int i = 0; i < BN / 2; i++) subtotals[i / 4][i % 4] += sums[i / 4][i % 4];
}

// What a total loses to rounding starts the next subtotal (Kahan's trick), so the error does not grow with K.
DEVICE void add_products(Ring &stages, int depth, float (&totals)[BN / 8][4]) {
    constexpr int STEPS_IN_A_SUBTOTAL = 4;
    float sums[BN / 8][4], subtotals[BN / 8][4] = {};
    wgmma_clear(sums);
#pragma unroll
    for (int i = 0; i < BN / 2; i++) totals[i / 4][i % 4] = 0;
#pragma unroll 1
    for (int left = depth / (PARTS * WORDS) - 1; left >= 0; left--) {
        add_step(stages, sums, subtotals);
        if (left % STEPS_IN_A_SUBTOTAL != 0) continue;
#pragma unroll
        for (int i = 0; i < BN / 2; i++) {
            float &total = totals[i / 4][i % 4], &subtotal = subtotals[i / 4][i % 4], before = total;
            total += subtotal;
            subtotal += before - total;
        }
    }
}

// Parts that are infinite, or whose products overflow, make NaN where f32 might not. Such a sum is taken
// again the plain way, with its neighbours.
DEVICE void redo_in_f32(const gemm<float> &g, origin band, float (&totals)[BN / 8][4]) {
    auto value = [](const operand<float> &of, int64_t outer, int64_t k) {
        outer = min(outer, of.outer - 1);
        return of.data[of.along_k ? outer * of.pitch + k : k * of.pitch + outer];
    };
    origin first = first_sum_of_lane(band);
#pragma unroll
    for (int tile = 0; tile < BN / 8; tile++) {
        float(&sums)[4] = totals[tile];
        if (isfinite(sums[0] + sums[1] + sums[2] + sums[3])) continue;
        sums[0] = sums[1] = sums[2] = sums[3] = 0;
#pragma unroll 1
        for (int64_t k = 0; k < g.k; k++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                sums[i] +=
                    value(g.a, first.row + i / 2 * 8, k) * value(g.b, first.column + 8 * tile + i % 2, k);
        }
    }
}

struct in_parts : Tiling {
    static constexpr int READERS = 1;

    DEVICE void consume(Ring &stages, int depth, const gemm<float> &g, place tile) {
        float totals[BN / 8][4];
        origin band = {tile.row + uniform_warp_number() * 16, tile.column};
        add_products(stages, depth, totals);
        redo_in_f32(g, band, totals);
        write_band(g, band, totals);
    }
};

static const char *objection(const uw_job *job) {
    if ((int)job->options[PRECISION] == UW_PRECISION_F32) return "precision is f32";
    return words_in_row(job) > INT32_MAX - 1024 ? "K is too long for a tensor map" : cannot_be_mapped(job);
}

RUNG(gemm_high_and_low) = {
    .name = "high_and_low",
    .idea = "three tf32 products of high and low parts make an f32 one",
    .architectures = UW_SM90,
    .shared_bytes = Tiling::SHARED_BYTES,
    .layouts = {UW_ROWS, UW_MATRIX, UW_MATRIX},
    .objection = objection,
    .scratch_bytes = bytes_of_parts,
    .launch = ONLY_F32(cut_and_multiply<in_parts>),
};
