/* Prepared calls and bad data, through spmv. */
#include "support.h"

enum { MOST_ROWS = 9000, MOST_ENTRIES = 54000, WIDTH = 50 };

static const float VALUES[] = {1, 2, 3, 4, 5}, X[] = {1, 10, 100};
static const int32_t OFFSETS[] = {0, 2, 2, 4, 5}, COLUMNS[] = {2, 0, 1, 1, 0}; /* unsorted, and repeated */

static uw_tensor indices(const int32_t *values, int64_t count) {
    uw_tensor tensor = on_device((const float *)values, SHAPE(count));
    tensor.dtype = UW_I32;
    return tensor;
}

static uw_csr small_matrix(const int32_t *offsets, const int32_t *columns) {
    return (uw_csr){on_device(VALUES, SHAPE(5)), indices(offsets, 5), indices(columns, 5)};
}

typedef struct {
    int32_t offsets[MOST_ROWS + 1], columns[MOST_ENTRIES];
    float values[MOST_ENTRIES];
} large_arrays;

/* The first row has `longest` entries, and the others share the rest. */
static large_arrays *large_matrix(int longest) {
    static large_arrays made;
    made.offsets[0] = 0;
    for (int row = 1; row <= MOST_ROWS; row++)
        made.offsets[row] = longest + (MOST_ENTRIES - longest) * (row - 1) / (MOST_ROWS - 1);
    for (int i = 0; i < MOST_ENTRIES; i++) {
        made.columns[i] = (int32_t)(scramble(i) % WIDTH);
        made.values[i] = sinf((float)i);
    }
    return &made;
}

static uw_csr upload(const large_arrays *a) {
    return (uw_csr){on_device(a->values, SHAPE(MOST_ENTRIES)), indices(a->offsets, MOST_ROWS + 1),
                    indices(a->columns, MOST_ENTRIES)};
}

static void every_rung_serves_other_vectors_and_views(void **state) {
    (void)state;
    uw_csr a = small_matrix(OFFSETS, COLUMNS);
    uw_tensor y = on_device(NULL, SHAPE(4)), x = on_device(X, SHAPE(3)), backwards = x;
    backwards.data = (float *)x.data + 2;
    backwards.strides[0] = -1;
    const char *rung;
    for (int i = 0; (rung = uw_op_rung(uw_op_named("spmv"), i).name); i++) {
        uw_context_force_rung(current.ctx, rung);
        assert_int_equal(uw_spmv_prepare(current.ctx, &a, 3), UW_OK);
        uw_context_force_rung(current.ctx, NULL);
        assert_int_equal(uw_prepared_plan(a.prepared).workspace_bytes, 0);
        assert_int_equal(uw_spmv(current.ctx, y, a, x), UW_OK);
        assert_string_equal(uw_context_last_rung(current.ctx), rung);
        assert_holds(y, (float[]){102, 0, 70, 5});
        assert_int_equal(uw_spmv(current.ctx, y, a, backwards), UW_OK);
        assert_holds(y, (float[]){201, 0, 70, 500});
        uw_prepared_destroy(a.prepared);
    }
}

static void the_format_follows_the_rows(void **state) {
    (void)state;
    uw_csr even = upload(large_matrix(6)), uneven = upload(large_matrix(6000));
    assert_int_equal(uw_spmv_prepare(current.ctx, &even, WIDTH), UW_OK);
    assert_int_equal(uw_spmv_prepare(current.ctx, &uneven, WIDTH), UW_OK);
    assert_string_equal(uw_prepared_plan(even.prepared).rung, "sliced");
    assert_string_equal(uw_prepared_plan(uneven.prepared).rung, "swept");
    uw_prepared_destroy(even.prepared);
    uw_prepared_destroy(uneven.prepared);

    uw_csr first_row = uneven;
    first_row.offsets.shape[0] = 2;
    first_row.values.shape[0] = first_row.columns.shape[0] = 6000;
    assert_int_equal(uw_spmv_prepare(current.ctx, &first_row, WIDTH), UW_OK);
    assert_string_equal(uw_prepared_plan(first_row.prepared).rung, "teams");
    uw_prepared_destroy(first_row.prepared);

    uw_context_force_rung(current.ctx, "ell");
    assert_refused(uw_spmv_prepare(current.ctx, &uneven, WIDTH), UW_UNSUPPORTED, "would be padding");
    assert_null(uneven.prepared);
}

static void preparing_again_gives_the_same_bits(void **state) {
    (void)state;
    const large_arrays *arrays = large_matrix(1000);
    uw_csr a = upload(arrays);
    uw_tensor y = on_device(NULL, SHAPE(MOST_ROWS)), x = on_device(arrays->values, SHAPE(WIDTH));
    for (const char *const *rung = (const char *[]){"merge", "sliced", "swept", "teams", NULL}; *rung;
         rung++) {
        float results[2][MOST_ROWS];
        uw_context_force_rung(current.ctx, *rung);
        for (int i = 0; i < 2; i++) {
            assert_int_equal(uw_spmv_prepare(current.ctx, &a, WIDTH), UW_OK);
            assert_int_equal(uw_spmv(current.ctx, y, a, x), UW_OK);
            assert_int_equal(uw_context_check(current.ctx), UW_OK);
            cudaMemcpy(results[i], y.data, sizeof results[i], cudaMemcpyDefault);
            uw_prepared_destroy(a.prepared);
        }
        assert_memory_equal(results[0], results[1], sizeof results[0]);
    }
}

static void preparing_names_the_bad_index(void **state) {
    (void)state;
    uw_csr a = small_matrix(OFFSETS, (int32_t[]){0, 1, 3, -1, 0});
    assert_refused(uw_spmv_prepare(current.ctx, &a, 3), UW_INVALID_ARGUMENT, "spmv: columns[2] is 3");
    a = small_matrix((int32_t[]){0, 3, 2, 4, 5}, COLUMNS);
    assert_refused(uw_spmv_prepare(current.ctx, &a, 3), UW_INVALID_ARGUMENT, "row 1 the entries from 3 to 2");
    a = small_matrix((int32_t[]){0, 2, 2, 4, 4}, COLUMNS);
    assert_refused(uw_spmv_prepare(current.ctx, &a, 3), UW_INVALID_ARGUMENT, "rise from 0 to 5");
    assert_null(a.prepared);
    assert_int_equal(uw_context_check(current.ctx), UW_OK);
}

/* The simulator would fail the wait with UW_CUDA_ERROR after a stray access. */
static void unprepared_calls_flag_bad_data_once(void **state) {
    (void)state;
    static const int32_t bad[] = {-1, INT32_MIN, INT32_MAX, MOST_ENTRIES + 1};
    static const int rows[] = {0, 1, MOST_ROWS / 2, MOST_ROWS};
    uw_tensor y = on_device(NULL, SHAPE(MOST_ROWS)), x = on_device(NULL, SHAPE(WIDTH));
    for (int round = 0; round < 40; round++) {
        large_arrays *arrays = large_matrix(3000);
        int kind = round / 2 % 5;
        *(kind < 4 ? &arrays->offsets[rows[kind]] : &arrays->columns[round]) = bad[round / 10];
        uw_context_force_rung(current.ctx, round % 2 ? "csr" : NULL);
        assert_int_equal(uw_spmv(current.ctx, y, upload(arrays), x), UW_OK);
        assert_refused(uw_context_check(current.ctx), UW_INVALID_ARGUMENT,
                       kind < 4 ? "offsets" : "out of range");
        assert_int_equal(uw_context_check(current.ctx), UW_OK);
    }
}

static void wrong_calls_are_refused(void **state) {
    (void)state;
    uw_csr a = small_matrix(OFFSETS, COLUMNS), wrong = a;
    uw_tensor y = on_device(NULL, SHAPE(4)), x = on_device(X, SHAPE(3));
    wrong.columns.shape[0] = 4;
    assert_refused(uw_spmv(current.ctx, y, wrong, x), UW_INVALID_ARGUMENT,
                   "columns has 4 elements; expected 5");
    wrong.offsets.shape[0] = 0;
    assert_refused(uw_spmv_prepare(current.ctx, &wrong, 3), UW_INVALID_ARGUMENT, "offsets is empty");
    wrong.offsets.dtype = UW_F32;
    assert_refused(uw_spmv(current.ctx, y, wrong, x), UW_INVALID_ARGUMENT,
                   "offsets is f32; expected i32 or i64");
    assert_refused(uw_spmv(current.ctx, y, a, on_device(X, SHAPE(3, 1))), UW_INVALID_ARGUMENT, "a vector");
    uw_context_force_rung(current.ctx, "jds");
    assert_refused(uw_spmv(current.ctx, y, a, x), UW_UNSUPPORTED, "prepared first");

    assert_int_equal(uw_spmv_prepare(current.ctx, &a, 3), UW_OK);
    x.shape[0] = 2;
    assert_refused(uw_spmv(current.ctx, y, a, x), UW_INVALID_ARGUMENT, "x has shape [2]; expected [3]");
    uw_prepared_destroy(a.prepared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SESSION(every_rung_serves_other_vectors_and_views), WITH_SESSION(the_format_follows_the_rows),
        WITH_SESSION(preparing_again_gives_the_same_bits),       WITH_SESSION(preparing_names_the_bad_index),
        WITH_SESSION(unprepared_calls_flag_bad_data_once),       WITH_SESSION(wrong_calls_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
