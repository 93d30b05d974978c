/* fuzz_readers BATCHES [npy|mtx]: gives mutated files to the CLI's readers, and the sanitizers judge them. A
 * reader must refuse a file, or give tensors whose every element exists, without a large allocation. */
#include "cli/cli.h"
#include "cli/format.h"
#include "harness/storage.h"
#include "mutate.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A refusal usually ends the program, so it leaves its file open. Each batch has a process of its own. */
enum { BATCH = 500 };

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SEED(format, text) &format##_format, #format, (uint8_t *)(text), sizeof(text) - 1

static const struct {
    const file_format *format;
    const char *name;
    uint8_t *data;
    size_t size;
} seeds[] = {
    {SEED(npy, "\x93NUMPY\1\0\x3b\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"
               "aaaabbbbccccddddeeeeffff")},
    {SEED(npy, "\x93NUMPY\2\0\x3a\0\0\0{'descr': '>c8', 'fortran_order': True, 'shape': (2,1,2L)}"
               "aaaabbbbccccddddeeeeffffgggghhhh")},
    {SEED(npy, "\x93NUMPY\3\0\x2f\0\0\0{'shape':(),'descr':'|b1','fortran_order':True}\1")},
    {SEED(mtx, "%%MatrixMarket matrix coordinate real general\n% a note\n3 3 4\n1 1 1.5\n3 2 -2e-3\n\n"
               "2 3 .1D+2\n3 2 inf\n")},
    {SEED(mtx, "%%MatrixMarket matrix coordinate pattern symmetric\r\n12 12 3\r\n2 1\r\n12 12\r\n11 3")},
    {SEED(mtx, "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n-2\n3\n")},
    {SEED(mtx, "%%MatrixMarket matrix array real general\n2 2\n1\n2.00000000000000000001\n3e-70\n4\n")},
};

/* clang-format off */
static const char *const pieces[] = {
    "\n", " ", "%", "-", ".", "e", ",", "(", ")", "'", "[", "0", "1", "9", "0,", "99999", "2147483647",
    "4294967296", "9223372036854775807", "18446744073709551616", "nan", "array", "symmetric", "c16", "\xff\xff"};
/* clang-format on */

/* One for each shape in which a reader gives a matrix. */
static const uw_op ops[] = {{"product", .tensor_count = 3, .tensors = {{"values"}, {"offsets"}, {"columns"}}},
                            {"graph", .tensor_count = 2, .tensors = {{"offsets"}, {"columns"}}},
                            {"dense", .tensor_count = 1, .tensors = {{"x"}}}};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer asks for this name */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "detect_leaks=0:max_allocation_size_mb=256";
}

static jmp_buf refused;

void say(const char *format, ...) { (void)format; }

void refuse(const char *format, ...) {
    (void)format;
    longjmp(refused, 1);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) abort();
    return memory;
}

static void touch_last_element(const uw_tensor *tensor) {
    int64_t offset = 0;
    for (int i = 0; i < tensor->rank; i++) offset += (tensor->shape[i] - 1) * tensor->strides[i];
    if (uw_count(tensor) > 0)
        (void)((volatile char *)tensor->data)[(offset + 1) * uw_dtype_size(tensor->dtype) - 1];
}

static bool is_read(const file_format *format, Input input, const uw_op *op) {
    static int file;
    static char *path;
    if (!path) path = formatted("/proc/self/fd/%d", file = memfd_create("input", 0));
    if (ftruncate(file, 0) != 0 || pwrite(file, input.data, input.size, 0) != (ssize_t)input.size) abort();
    if (setjmp(refused)) return false;
    host_call call = {op};
    format->read(path, &call);
    for (int t = 0; t < call.next_input; t++) {
        touch_last_element(&call.tensors[t]);
        free(call.tensors[t].data);
    }
    return true;
}

/* The seed itself must be read, and some of its mutants refused. */
static bool run_batch(const file_format *format, Input seed) {
    int refusals = 0;
    for (int round = 0; round < BATCH; round++) {
        Input mutant = mutate(seed, pieces, COUNT_OF(pieces));
        refusals += !is_read(format, mutant, &ops[round % COUNT_OF(ops)]);
        free(mutant.data);
    }
    return is_read(format, seed, ops) && refusals > 0;
}

int main(int argc, char **argv) {
    long batches = argc > 1 ? strtol(argv[1], NULL, 10) : 1, files = 0;
    for (long batch = 0; batch < batches; batch++)
        for (size_t i = 0; i < COUNT_OF(seeds); i++) {
            if (argc > 2 && strcmp(argv[2], seeds[i].name) != 0) continue;
            mutation_state = scramble(batch + 1) + i;
            int status = -1;
            if (fork() == 0) _exit(!run_batch(seeds[i].format, (Input){seeds[i].data, seeds[i].size}));
            wait(&status);
            files += BATCH;
            if (status == 0) continue;
            fprintf(stderr, "batch %ld of seed %zu failed\n", batch, i);
            return EXIT_FAILURE;
        }
    printf("%ld mutants were read or refused\n", files);
    return files ? EXIT_SUCCESS : EXIT_FAILURE;
}
