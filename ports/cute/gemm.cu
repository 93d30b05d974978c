// gemm's persistent rung, in CuTe. One thread fills a ring of stages by TMA, and two warpgroups multiply 64
// rows each of a 128x256 tile. No line works out an address, a swizzle or a descriptor: the layouts do.
//
// CuTe's custom is to name a tensor for where it lies (m for a whole matrix, g global, s shared), and to note
// its modes beside it.
#include "ports/linear.cuh"
#include "tiles.cuh"

#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>
#include <cutlass/numeric_conversion.h>
#include <cutlass/pipeline/sm90_pipeline.hpp>

constexpr int WARPGROUP = 128, CONSUMERS = 2 * WARPGROUP, THREADS = CONSUMERS + WARPGROUP;
constexpr int CONSUMER_REGISTERS = 232, PRODUCER_REGISTERS = 40; // all start with 168
constexpr int BAND = 16; // rows of tiles that are swept together, so that a wave shares its inputs in L2

using Ring = cutlass::PipelineState<STAGES>; // a stage, and the parity of the lap

template <class T> struct Shared {
    alignas(1024) ArrayEngine<T, cosize_v<SharedA<T>>> a;
    alignas(1024) ArrayEngine<T, cosize_v<SharedB<T>>> b;
    alignas(1024) ArrayEngine<T, cosize_v<SharedD<T>>> d;
    cutlass::arch::ClusterTransactionBarrier full[STAGES];
    cutlass::arch::ClusterBarrier empty[STAGES];

    __device__ auto sA() { return make_tensor(make_smem_ptr(a.begin()), SharedA<T>{}); } // (BM, BK, stage)
    __device__ auto sB() { return make_tensor(make_smem_ptr(b.begin()), SharedB<T>{}); } // (BN, BK, stage)
    __device__ auto sD() {
        return make_tensor(make_smem_ptr(d.begin()), SharedD<T>{});
    } // (BM, SLICE, buffer)
};

// A batch of row-major matrices, as (row, column, member), and the TMA copy of one buffer of `Tiles`.
template <class T, class Tiles, class Operation>
static auto tma_of(Operation operation, void *data, int rows, int columns, int batch) {
    Tensor matrices = make_tensor(make_gmem_ptr((T *)data), make_shape(rows, columns, batch),
                                  make_stride((int64_t)columns, _1{}, (int64_t)rows * columns));
    auto buffer = Tiles{}(_, _, _0{});
    return make_tma_atom(operation, matrices, buffer, product_each(shape(buffer)));
}

__host__ __device__ static int tiles_along(int length, int tile) { return ceil_div(length, tile); }

struct tile_place {
    int row, column, member;
};

__host__ __device__ static int count_tiles(linear_sizes p) {
    return tiles_along(p.m, BM) * tiles_along(p.n, BN) * p.batch;
}

__device__ static tile_place place_of(int tile, linear_sizes p) {
    int rows = tiles_along(p.m, BM), columns = tiles_along(p.n, BN);
    int member = tile / (rows * columns), in_member = tile % (rows * columns);
    int band_top = in_member / (BAND * columns) * BAND, in_band = in_member % (BAND * columns);
    int height = ::min(BAND, rows - band_top);
    return {band_top + in_band % height, in_band / height, member};
}

// (box, index) in global and in shared memory. The "addresses" of a TMA tensor are coordinates.
template <class Tma, class Global, class Buffers>
__device__ static auto boxes_of(const Tma &tma, Global global, Buffers buffers) {
    return tma_partition(tma, _0{}, Layout<_1>{}, group_modes<0, 2>(buffers), group_modes<0, 2>(global));
}

template <class T, class TmaA, class TmaB>
__device__ static void produce(Shared<T> &shared, Ring &ring, const TmaA &tma_a, const TmaB &tma_b,
                               linear_sizes p, tile_place at) {
    Tensor mA = tma_a.get_tma_tensor(make_shape(p.m, p.k, p.batch))(_, _, at.member);
    Tensor mB = tma_b.get_tma_tensor(make_shape(p.n, p.k, p.batch))(_, _, at.member);
    Tensor gA = local_tile(mA, Fixed<BM, BK>{}, make_coord(at.row, _));    // (BM, BK, step)
    Tensor gB = local_tile(mB, Fixed<BN, BK>{}, make_coord(at.column, _)); // (BN, BK, step)
    auto [from_a, to_a] = boxes_of(tma_a, gA, shared.sA());
    auto [from_b, to_b] = boxes_of(tma_b, gB, shared.sB());
    for (int step = 0; step < size<2>(gA); step++, ++ring) {
        auto &full = shared.full[ring.index()];
        shared.empty[ring.index()].wait(ring.phase() ^ 1); // the first lap passes at once
        full.arrive_and_expect_tx((BM + BN) * BK * sizeof(T));
        copy(tma_a.with((uint64_t &)full), from_a(_, step), to_a(_, ring.index()));
        copy(tma_b.with((uint64_t &)full), from_b(_, step), to_b(_, ring.index()));
    }
}

// One step's wgmmas stay in flight while the next step's are issued, so a stage is handed back a step late.
template <class T, class Sums>
__device__ static void multiply(Shared<T> &shared, Ring &ring, Sums &sums, int steps) {
    Mma<T> mma;
    // The descriptors are the same for a whole warpgroup. The shuffle tells the compiler so.
    ThrMMA mine = mma.get_slice(cutlass::canonical_warp_group_idx() * WARPGROUP);
    Tensor a = mine.make_fragment_A(mine.partition_A(shared.sA())); // (descriptor, 1, BK / 16, stage)
    Tensor b = mine.make_fragment_B(mine.partition_B(shared.sB()));
    auto hand_back = [&](int stage) {
        if (threadIdx.x % WARP == 0) shared.empty[stage].arrive();
    };
    int previous = 0;
    mma.accumulate_ = GMMA::ScaleOut::Zero;
    warpgroup_fence_operand(sums);
    CUTE_NO_UNROLL
    for (int step = 0; step < steps; step++, ++ring) {
        shared.full[ring.index()].wait(ring.phase());
        warpgroup_arrive();
        CUTE_UNROLL
        for (int k = 0; k < size<2>(a); k++) {
            gemm(mma, a(_, _, k, ring.index()), b(_, _, k, ring.index()), sums);
            mma.accumulate_ = GMMA::ScaleOut::One;
        }
        warpgroup_commit_batch();
        warpgroup_wait<1>();
        if (step > 0) hand_back(previous);
        previous = ring.index();
    }
    warpgroup_wait<0>();
    warpgroup_fence_operand(sums);
    hand_back(previous);
}

// Slices go through shared memory by stmatrix, and out by TMA, which drops what lies past an edge.
template <class T, class Sums, class TmaD>
__device__ static void store(Shared<T> &shared, const Sums &sums, const TmaD &tma_d, linear_sizes p,
                             tile_place at) {
    Tensor mD = tma_d.get_tma_tensor(make_shape(p.m, p.n, p.batch))(_, _, at.member);
    Tensor gD = local_tile(mD, Fixed<BM, SLICE>{}, make_coord(at.row, _)); // (BM, SLICE, slice)
    auto [to_d, from_d] = boxes_of(tma_d, gD, shared.sD());
    TiledCopy stmatrix = make_tiled_copy_C_atom(Copy_Atom<SM90_U32x4_STSM_N, T>{}, Mma<T>{});
    Tensor my_places =
        stmatrix.get_slice(threadIdx.x)
            .partition_D(as_position_independent_swizzle_tensor(shared.sD())); // (8, 1, SLICE / 16, buffer)
    Tensor rounded = make_tensor<T>(shape(my_places(_, _, _, 0)));
    Tensor pairs = recast<cutlass::Array<T, 2>>(rounded);
    cutlass::NumericArrayConverter<T, float, 2> round_pair;
    auto meet = [] { cutlass::arch::NamedBarrier::sync(CONSUMERS, 0); };
    CUTE_UNROLL
    for (int slice = 0; slice < BN / SLICE; slice++) {
        int buffer = slice % SLICE_BUFFERS;
        CUTE_UNROLL
        for (int i = 0; i < size(pairs); i++) {
            int first = slice * size(rounded) + 2 * i;
            pairs(i) = round_pair({p.alpha * sums(first), p.alpha * sums(first + 1)});
        }
        if (threadIdx.x == 0) tma_store_wait<SLICE_BUFFERS - 1>(); // until this buffer has been read
        meet();
        copy(stmatrix, rounded, my_places(_, _, _, buffer));
        tma_store_fence();
        meet();
        if (threadIdx.x == 0) {
            copy(tma_d, from_d(_, buffer), to_d(_, at.column * (BN / SLICE) + slice));
            tma_store_arrive();
        }
    }
}

template <class T, class TmaA, class TmaB, class TmaD>
__global__ __launch_bounds__(THREADS, 1) void cute_gemm(const __grid_constant__ TmaA tma_a,
                                                        const __grid_constant__ TmaB tma_b,
                                                        const __grid_constant__ TmaD tma_d, linear_sizes p) {
    extern __shared__ __align__(1024) char memory[];
    auto &shared = *(Shared<T> *)memory;
    if (threadIdx.x == 0) {
        for (auto &barrier : shared.full) barrier.init(1);
        for (auto &barrier : shared.empty) barrier.init(CONSUMERS / WARP);
        cutlass::arch::fence_view_async_shared();
    }
    __syncthreads();

    Ring ring;
    int warp = cutlass::canonical_warp_idx_sync();
    if (warp < CONSUMERS / WARP) {
        cutlass::arch::warpgroup_reg_alloc<CONSUMER_REGISTERS>();
        Tensor sums = partition_fragment_C(Mma<T>{}, Fixed<BM, BN>{}); // 128 registers
        for (int tile = blockIdx.x; tile < count_tiles(p); tile += gridDim.x) {
            multiply(shared, ring, sums, tiles_along(p.k, BK));
            store(shared, sums, tma_d, p, place_of(tile, p));
        }
        tma_store_wait<0>();
    } else {
        cutlass::arch::warpgroup_reg_dealloc<PRODUCER_REGISTERS>();
        if (warp > CONSUMERS / WARP || !elect_one_sync()) return;
        for (int tile = blockIdx.x; tile < count_tiles(p); tile += gridDim.x)
            produce(shared, ring, tma_a, tma_b, p, place_of(tile, p));
    }
}

template <class T> static bool launch(const uw_tensor *t, linear_sizes p, cudaStream_t stream) {
    auto a = tma_of<T, SharedA<T>>(SM90_TMA_LOAD{}, t[A].data, p.m, p.k, p.batch);
    auto b = tma_of<T, SharedB<T>>(SM90_TMA_LOAD{}, t[B].data, p.n, p.k, p.batch);
    auto d = tma_of<T, SharedD<T>>(SM90_TMA_STORE{}, t[D].data, p.m, p.n, p.batch);
    auto kernel = cute_gemm<T, decltype(a), decltype(b), decltype(d)>;
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared<T>));
    int blocks = std::min(count_tiles(p), device_attribute(cudaDevAttrMultiProcessorCount));
    kernel<<<blocks, THREADS, sizeof(Shared<T>), stream>>>(a, b, d, p);
    return cudaGetLastError() == cudaSuccess;
}

static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    linear_sizes p;
    if (attempt > 0 || !is_linear_on_hopper(tensors, options, &p)) return nullptr;
    return new peer_call{[=](const uw_tensor *t) {
        return t[D].dtype == UW_F16 ? launch<half_t>(t, p, stream) : launch<bfloat16_t>(t, p, stream);
    }};
}

PEERS = {peer_of("CuTe", prepare), {}};
