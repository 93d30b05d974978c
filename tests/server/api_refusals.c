/* The engine's C API on the mock model. The argument is a folder with a tokenizer. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "tests/server/mock_model.h"

#include <cmocka.h>
#include <upwarp/engine.h>

static const char *folder;
static uw_llm *llm;
static int32_t ids[64] = {5, 6, 7};

static int start(void **state) {
    (void)state;
    return uw_llm_open(&llm, folder, &(uw_llm_options){.cache_tokens = 50});
}

static int finish(void **state) {
    (void)state;
    uw_llm_close(llm);
    return 0;
}

static void expect_refusal(uw_status status, const char *words) {
    assert_int_equal(status, UW_INVALID_ARGUMENT);
    if (!strstr(uw_llm_error_message(), words))
        fail_msg("\"%s\" lacks \"%s\"", uw_llm_error_message(), words);
}

#define SUBMIT(count, ...) uw_llm_submit(llm, &(uw_llm_request){.prompt = {ids, count}, __VA_ARGS__}, NULL)

static void mistakes_are_named(void **state) {
    (void)state;
    uw_llm *other;
    uw_llm_tokens tokens;
    expect_refusal(uw_llm_open(&other, NULL, NULL), "model is NULL");
    expect_refusal(uw_llm_open(&other, folder, &(uw_llm_options){.batch = -1}), "batch is -1");
    expect_refusal(uw_llm_encode(llm, "\xFF", 1, &tokens), "UTF-8");
    expect_refusal(uw_llm_encode_chat(llm, &(uw_llm_message){"user"}, 1, true, &tokens), "message 0");
    expect_refusal(SUBMIT(0, .seed = 0), "no tokens");
    expect_refusal(SUBMIT(64, .seed = 0), "context of 64");
    expect_refusal(SUBMIT(3, .max_tokens = -1), "max_tokens");
    expect_refusal(SUBMIT(3, .temperature = NAN), "temperature");
    expect_refusal(SUBMIT(3, .top_p = 2), "top_p");
    expect_refusal(SUBMIT(3, .top_k = -1), "top_k");
    expect_refusal(SUBMIT(3, .repetition_penalty = -1), "repetition_penalty");
    expect_refusal(SUBMIT(3, .stops = {"a", ""}), "stop string 1 has 0 bytes");
    expect_refusal(SUBMIT(3, .stops = {"\xF0\x9F"}), "not UTF-8");
    assert_false(uw_llm_busy(llm));
}

static void an_answer_ends_with_the_context_and_a_cancelled_one_is_silent(void **state) {
    (void)state;
    uint64_t unwanted;
    assert_int_equal(uw_llm_submit(llm, &(uw_llm_request){.prompt = {ids, 3}}, &unwanted), UW_OK);
    assert_int_equal(SUBMIT(3, .max_tokens = 1000, .ignore_eos = true, .user = ids), UW_OK);
    uw_llm_output last = {0};
    while (uw_llm_busy(llm)) {
        const uw_llm_output *outputs;
        int count;
        assert_int_equal(uw_llm_step(llm, &outputs, &count), UW_OK);
        uw_llm_cancel(llm, unwanted);
        assert_in_range(count, 0, 1);
        if (count) last = outputs[0];
        if (count) assert_ptr_equal(last.user, ids);
    }
    assert_int_equal(last.finish, UW_LLM_LENGTH);
    assert_int_equal(last.generated_tokens, 64 - 3);
    assert_int_equal(uw_llm_get_stats(llm).used_pages, 0);
}

static void a_failed_engine_stays_failed_and_closes_with_its_requests(void **state) {
    (void)state;
    const uw_llm_output *outputs;
    int count;
    assert_int_equal(SUBMIT(3, .seed = 1), UW_OK);
    assert_int_equal(uw_llm_step(llm, &outputs, &count), UW_OK);
    assert_int_equal(SUBMIT(3, .seed = MOCK_FATAL_SEED), UW_OK);
    for (int i = 0; i < 2; i++) assert_int_equal(uw_llm_step(llm, &outputs, &count), UW_CUDA_ERROR);
}

int main(int argc, char **argv) {
    folder = argv[argc - 1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(mistakes_are_named, start, finish),
        cmocka_unit_test_setup_teardown(an_answer_ends_with_the_context_and_a_cancelled_one_is_silent, start,
                                        finish),
        cmocka_unit_test_setup_teardown(a_failed_engine_stays_failed_and_closes_with_its_requests, start,
                                        finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
