// seeded ROUNDS FILE...: the quick fuzzer, which makes the same inputs every time and needs no clang.
// Each file must load whole. Then it is cut short and mutated, and the sanitizers judge the parser.
#include "load.h"

#include "../../fuzz/mutate.h"
#include "base/support.h"

#include <stdio.h>

static Outcome load_mutant(Input seed) {
    // clang-format off
    static const char *const pieces[] = {
        "{", "}", "[", "]", "(", ")", ",", ";", "|", "!", "-", "\"", "/*", "@", "<", "%r", ".v4", ".b64", ".pred",
        "0", "9", "4294967295", "18446744073709551615", "0f7", "\xff\xff\xff\x7f", "\xff\xff\xff\xff"};
    // clang-format on
    Input mutant = mutate(seed, pieces, COUNT_OF(pieces));
    Outcome outcome = load_kernels(mutant.data, mutant.size);
    free(mutant.data);
    return outcome;
}

static Input read_seed(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    Input seed = {allocate(MAX(size, 1)), size};
    if (size <= 0 || fseek(file, 0, SEEK_SET) != 0 || fread(seed.data, size, 1, file) != 1) {
        fprintf(stderr, "cannot read %s\n", path);
        exit(EXIT_FAILURE);
    }
    fclose(file);
    return seed;
}

static bool fuzz(const char *path, long rounds) {
    Input seed = read_seed(path);
    Outcome whole = load_kernels(seed.data, seed.size);
    long refused = 0;
    for (long round = 0; round < rounds; round++) refused += load_mutant(seed).refused > 0;
    free(seed.data);
    printf("%s: %u of %u kernels load; %ld of %ld mutants were refused\n", path, whole.decoded,
           whole.decoded + whole.refused, refused, rounds);
    return whole.refused == 0 && refused > 0;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: %s ROUNDS FILE...\n", argv[0]);
        return EXIT_FAILURE;
    }
    bool passed = true;
    for (int i = 2; i < argc; i++) passed &= fuzz(argv[i], strtol(argv[1], NULL, 10));
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
