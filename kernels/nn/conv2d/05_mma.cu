// The same gathering, for the GEMM's `mma` main loop. Tensor cores leave little time for addresses, so this
// rung asks for channels last. One address then serves 8 channels, which cp.async copies. If the channels are
// not a multiple of 8, they go element by element.
#include "device/chunk.cuh"
#include "device/gemm/mma_stages.cuh"
#include "gather.cuh"
#include "method.cuh"

constexpr int BN = 128, THREADS = MMA_THREADS;
static_assert(THREADS == GATHERING_THREADS && BK == NOTED);

template <int BM> struct tile_places {
    places<BM> of_a;
    places<BN> of_b;
};

template <int BM> constexpr int SHARED_BYTES = MMA_SHARED_BYTES<BM, BN> + sizeof(tile_places<BM>);
static_assert(SHARED_BYTES<64> == CONV2D_MMA_SHARED_BYTES);

DEVICE char *pointer_to(uint32_t shared) { return (char *)__cvta_shared_to_generic(shared); }

DEVICE void request_chunks(uint32_t box, const implicit_matrix &m, const place *rows, const place *columns) {
    unsigned c = threadIdx.x % 8, first = threadIdx.x / 8;
    place own = read_place(columns + 8 * c);
#pragma unroll
    for (int row = 0; row < BOX; row += THREADS / 8) {
        place other = read_place(rows + first + row);
        uint32_t to = box + swizzled_offset(first, c) + row * UW_BOX_BYTES;
        if (is_inside(m, own, other))
            copy_chunk_async(to, (const void *)(own.offset + other.offset));
        else
            *(chunk *)pointer_to(to) = {};
    }
}

// A thread takes half a row of the box, or half a column.
DEVICE void copy_elements(uint32_t box, const implicit_matrix &m, const place *rows, const place *columns,
                          bool takes_column) {
    constexpr int RUN = 16;
    unsigned own = threadIdx.x % BOX, half = threadIdx.x / BOX * (BOX / 2);
#pragma unroll 1
    for (unsigned first = half; first < half + BOX / 2; first += RUN) {
        alignas(16) uint16_t values[RUN];
        gather(values, m, (takes_column ? columns : rows) + own, (takes_column ? rows : columns) + first);
        if (takes_column) {
#pragma unroll
            for (int i = 0; i < RUN; i++)
                ((uint16_t *)pointer_to(box + first * UW_BOX_BYTES + swizzled_offset(i, own / 8)))[own % 8] =
                    values[i];
        } else {
#pragma unroll
            for (int c = 0; c < RUN / 8; c++)
                *(chunk *)pointer_to(box + swizzled_offset(own, first / 8 + c)) = ((chunk *)values)[c];
        }
    }
}

template <bool ALONG_K, int OUTER>
DEVICE void request_tile(uint32_t to, const implicit_matrix &m, const places<OUTER> &noted, int64_t k) {
    bool rows_are_runs = m.inner_is_close == ALONG_K;
    auto rows_of = [&](int box) { return ALONG_K ? noted.outer + box * BOX : places_from(noted, k); };
    auto columns_of = [&](int box) { return ALONG_K ? places_from(noted, k) : noted.outer + box * BOX; };
    if (m.in_chunks && rows_are_runs) {
#pragma unroll
        for (int box = 0; box < OUTER / BOX; box++)
            request_chunks(to + box * BOX_BYTES, m, rows_of(box), columns_of(box));
    } else {
#pragma unroll 1
        for (int box = 0; box < OUTER / BOX; box++)
            copy_elements(to + box * BOX_BYTES, m, rows_of(box), columns_of(box), rows_are_runs);
    }
}

// With channels last, both operands of the forward product run along K, and neither of the weight's does.
template <typename T, int BM, bool ALONG_K>
__global__ void __launch_bounds__(THREADS, 2) conv2d_mma(const __grid_constant__ product p) {
    constexpr int WM = BM / 2, WN = BN / 2;
    char *memory = pointer_to(dynamic_shared_memory());
    auto &[of_a, of_b] = *(tile_places<BM> *)(memory + MMA_SHARED_BYTES<BM, BN>);
    task t = my_task(p, BM, BN);
    note_first_places<T>(of_a, of_b, p, t);
    wait_for_earlier_kernels();

    float sums[WM / 16][WN / 8][4] = {};
    multiply_in_stages<ALONG_K, ALONG_K, T>(sums, t.depth, [&](uint32_t a, uint32_t b, int64_t k) {
        if (k < (MMA_STAGES - 1) * BK) __syncthreads(); // later steps come after one of the main loop's
        request_tile<ALONG_K>(a, p.a, of_a, k);
        request_tile<ALONG_K>(b, p.b, of_b, k);
        note_along_k<T>(of_a, of_b, p, t, k + BK);
    });

    __syncthreads();
    square &mine = ((square *)memory)[threadIdx.x / WARP];
    origin corner = corner_of_warp<WM, WN>();
    unsigned lane = threadIdx.x % WARP;
#pragma unroll
    for (int n = 0; n < WM * WN / (WARP * WARP); n++) {
        int down = n / 2, across = n % 2;
#pragma unroll
        for (int e = 0; e < WARP; e++) {
            int i = e / 16, j = e / 4 % 4, of_four = e % 4;
            mine[16 * i + of_four / 2 * 8 + lane / 4][8 * j + lane % 4 * 2 + of_four % 2] =
                sums[2 * down + i][4 * across + j][of_four];
        }
        scatter<T>(mine, p, t, {corner.row + down * WARP, corner.column + across * WARP});
    }
}

template <int BM> static void run_with_tile(const uw_job *job, const product *p) {
    launch(job, p->sums_pixels ? FOR_HALF(job, conv2d_mma, BM, false) : FOR_HALF(job, conv2d_mma, BM, true),
           {count_tasks(*p, BM, BN), THREADS, SHARED_BYTES<BM>}, *p);
}

void uw_multiply_with_mma(const uw_job *job, const product *p) {
    auto cost = [&](int bm) { return ceil_div(count_tasks(*p, bm, BN), job->gpu.sms) * (bm + 64); };
    if (cost(128) <= cost(64) && SHARED_BYTES<128> <= job->gpu.shared_bytes)
        run_with_tile<128>(job, p);
    else
        run_with_tile<64>(job, p);
}

// A copy of the weights pays if it lets them move in chunks too.
static size_t copy_bytes(const convolution *c) {
    return uw_output_product(c).b.in_chunks ? uw_weight_copy_bytes(nullptr, c) : 0;
}

static size_t scratch_bytes(const uw_gpu *gpu, const convolution *c) {
    return copy_bytes(c) + uw_output_parts_bytes(gpu, c);
}

static void launch_product(const uw_job *job, const convolution *c) {
    convolution packed = copy_bytes(c) ? uw_with_weight_in_rows(job, c) : *c;
    uw_convolve_with(uw_multiply_with_mma, job, &packed, (char *)job->scratch + copy_bytes(c));
}

const method uw_by_mma = {uw_too_big_to_gather, scratch_bytes, launch_product};

RUNG(conv2d_mma) = {
    .name = "mma",
    .idea = "tensor cores, with 8 channels for each address",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = CONV2D_MMA_SHARED_BYTES,
    .layouts = {UW_STRIDED, UW_ROWS | UW_ALIGNED},
    .objection = objection_of<uw_by_mma>,
    .scratch_bytes = scratch_bytes_of<uw_by_mma>,
    .launch = {nullptr, nullptr, run<uw_by_mma>, run<uw_by_mma>},
};
