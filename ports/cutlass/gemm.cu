// The same GEMM from CUTLASS's collectives. We state the types, the tile and the schedule, and its builders
// choose the atoms, the swizzles and the number of stages.
#include "ports/linear.cuh"

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <iterator>

namespace epilogue = cutlass::epilogue;
namespace gemm = cutlass::gemm;
using cutlass::Status, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm90;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

using Element = cutlass::bfloat16_t; // one dtype, since each is a long compilation
using BlockTile = cute::Shape<cute::_128, cute::_256, cute::_64>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>; // two blocks share each load of b
constexpr int ALIGNMENT = 16 / sizeof(Element);

// d = alpha * sums. An element type of void says that there is no c.
using Epilogue =
    epilogue::collective::CollectiveBuilder<Sm90, OpClassTensorOp, BlockTile, Cluster,
                                            epilogue::collective::EpilogueTileAuto, //
                                            float, float,                           // sums, alpha
                                            void, RowMajor, ALIGNMENT,              // c
                                            Element, RowMajor, ALIGNMENT,           // d
                                            epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;

// The stages get the shared memory that the epilogue leaves. "Cooperative" is two consumers on one tile.
using Mainloop = gemm::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp,           //
    Element, RowMajor, ALIGNMENT,    // a
    Element, ColumnMajor, ALIGNMENT, // b, as [K, N]
    float, BlockTile, Cluster, gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;

using Gemm = gemm::device::GemmUniversalAdapter<
    gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>>;

static auto dense(int64_t rows, int64_t columns) {
    return cute::make_stride(columns, cute::_1{}, rows * columns);
}

static Gemm::Arguments arguments_of(const uw_tensor *t, linear_sizes p, int band) {
    Gemm::Arguments arguments{gemm::GemmUniversalMode::kGemm,
                              {p.m, p.n, p.k, p.batch},
                              {(Element *)t[A].data, dense(p.m, p.k), (Element *)t[B].data, dense(p.n, p.k)},
                              {{}, nullptr, dense(p.m, p.n), (Element *)t[D].data, dense(p.m, p.n)}};
    arguments.epilogue.thread.alpha = p.alpha;
    arguments.hw_info.sm_count = device_attribute(cudaDevAttrMultiProcessorCount);
    arguments.scheduler.max_swizzle_size = band;
    return arguments;
}

// Each attempt sweeps the tiles in bands of another width, and the harness keeps the fastest.
static void *prepare(const uw_tensor *tensors, const double *options, cudaStream_t stream, int attempt) {
    static const int bands[] = {8, 2, 1};
    linear_sizes p;
    if (!is_linear_on_hopper(tensors, options, &p) || tensors[D].dtype != UW_BF16 ||
        attempt >= std::ssize(bands))
        return nullptr;
    if (Gemm::can_implement(arguments_of(tensors, p, bands[attempt])) != Status::kSuccess) return nullptr;
    return new peer_call{[=](const uw_tensor *t) { // this schedule needs no workspace
        return Gemm().run(arguments_of(t, p, bands[attempt]), nullptr, stream) == Status::kSuccess;
    }};
}

PEERS = {peer_of("CUTLASS", prepare), {}};
