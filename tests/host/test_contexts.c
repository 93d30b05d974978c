/* What a context knows of its GPU, and that it does not disturb another. */
#include "tests/host/support.h"

#include "core/context.h"

static uw_status count_into(uw_context *ctx, int64_t bins) {
    uw_tensor counts = uw_vector(on_device(NULL, SHAPE(2 * bins)).data, UW_I64, bins);
    uw_status status = uw_histogram(ctx, counts, on_device(NULL, SHAPE(64)), 0, 1);
    return status == UW_OK ? uw_context_check(ctx) : status;
}

static void a_smaller_call_elsewhere_leaves_a_kernel_its_shared_memory(void **state) {
    (void)state;
    uw_context *other;
    assert_int_equal(uw_context_create(&other, NULL), UW_OK);
    uw_context_force_rung(current.ctx, "many_bins");
    uw_context_force_rung(other, "many_bins");
    assert_int_equal(count_into(current.ctx, 32000), UW_OK);
    assert_int_equal(count_into(other, 26000), UW_OK);
    assert_int_equal(count_into(current.ctx, 32000), UW_OK);
    uw_context_destroy(other);
}

static const char *rung_of_a_product(void) {
    uw_tensor d = on_device(NULL, SHAPE(512, 512)), a = on_device(NULL, SHAPE(512, 4));
    assert_int_equal(uw_gemm(current.ctx, d, a, on_device(NULL, SHAPE(4, 512)), (uw_tensor){0}, 1, 0), UW_OK);
    return uw_context_last_rung(current.ctx);
}

static void a_gpu_with_slow_doubles_multiplies_in_f32(void **state) {
    (void)state;
    if (current.ctx->gpu.arch != 90) skip();
    assert_string_equal(rung_of_a_product(), "doubles");
    current.ctx->gpu.fast_doubles = false;
    assert_string_equal(rung_of_a_product(), "warp_tiles");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SESSION(a_smaller_call_elsewhere_leaves_a_kernel_its_shared_memory),
        WITH_SESSION(a_gpu_with_slow_doubles_multiplies_in_f32)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
