// No two tokens list the same keys, but all heads of one token do, so 64 heads make a tile for the tensor
// cores. This is mla's pipeline, with every stage gathered row by row (mla/loader.cuh). With few tokens, the
// equal shares cut each list among many blocks.
#include "kernels/attention/mla/stages.cuh"

RUNG(sparse_attention_wgmma) = {
    .name = "wgmma",
    .idea = "a token's heads as a tile, against keys gathered by cp.async",
    .architectures = UW_SM90,
    .shared_bytes = TILES_BYTES + sizeof(noticeboard),
    .layouts = LATENT_LAYOUTS(UW_ALIGNED),
    .scratch_bytes = uw_bytes_for_latent_parts,
    .launch = {nullptr, nullptr, uw_attend_on_wgmma, uw_attend_on_wgmma},
};
