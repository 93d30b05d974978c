// mla's second kernel. Each lane looks up one of the token's indices, so a warp waits once for all of them,
// and then has several keys on their way at a time.
#include "kernels/attention/mla/slots.cuh"

RUNG(sparse_attention_shared_slots) = {
    .name = "shared_slots",
    .idea = "several warps share a token's list, and load a few keys at once",
    .architectures = UW_ANY_GPU,
    .layouts = LATENT_LAYOUTS(0),
    .launch = {nullptr, nullptr, uw_attend_in_shares, uw_attend_in_shares},
};
