#include "cli/solution.h"

#include "cli/ops.h"
#include "cli/sim_compile.h"
#include "harness/gpu.h"

#include <stdlib.h>

static const char *const type_names[UW_DTYPE_COUNT] = {
    [UW_F32] = "float",          [UW_F16] = "half",          [UW_BF16] = "__nv_bfloat16",
    [UW_F64] = "double",         [UW_I8] = "int8_t",         [UW_I16] = "int16_t",
    [UW_I32] = "int32_t",        [UW_I64] = "int64_t",       [UW_U8] = "uint8_t",
    [UW_U16] = "uint16_t",       [UW_U32] = "uint32_t",      [UW_U64] = "uint64_t",
    [UW_BOOL] = "uint8_t",       [UW_C64] = "float2",        [UW_C128] = "double2",
    [UW_E4M3] = "__nv_fp8_e4m3", [UW_E5M2] = "__nv_fp8_e5m2"};

exercise pick_exercise(const char *name, const char *dtype) {
    const exercise *all = all_exercises();
    const char *names[MAX_EXERCISES + 1] = {0};
    for (int i = 0; all[i].op; i++) names[i] = all[i].name;
    exercise e = all[pick_name("exercise", name, names)];
    if (dtype) e.dtype = pick_dtype(e.op, dtype);
    return e;
}

problem sample_problem(const exercise *e) {
    static const exercise_case primes = {{53, 47, 43, 41, 37, 31, 29, 23}};
    problem p;
    const char *mistake = pose_exercise(e, &primes, &p);
    if (mistake) refuse("%s", mistake);
    return p;
}

int tensor_parameters(const problem *p, int *tensors) {
    int count = 0;
    for (int i = 0; i < p->op->tensor_count; i++) {
        int t = (p->op->output_count + i) % p->op->tensor_count;
        if (p->tensors[t].dtype != UW_NO_DTYPE) tensors[count++] = t;
    }
    return count;
}

void print_includes(FILE *stream, const exercise *e) {
    if (e->dtype == UW_BF16) fputs("#include <cuda_bf16.h>\n", stream);
    if (is_fp8(e->dtype) || is_fp8(sample_problem(e).tensors[0].dtype))
        fputs("#include <cuda_bf16.h>\n#include <cuda_fp8.h>\n", stream);
    if (e->dtype == UW_F16) fputs("#include <cuda_fp16.h>\n", stream);
    fputs("#include <cuda_runtime.h>\n#include <stdint.h>\n", stream);
}

static void print_pointer_type(FILE *stream, const problem *p, int t) {
    fprintf(stream, "%s%s *", t < p->op->output_count ? "" : "const ", type_names[p->tensors[t].dtype]);
}

void print_signature(FILE *stream, const exercise *e) {
    problem p = sample_problem(e);
    int tensors[UW_MAX_TENSORS], count = tensor_parameters(&p, tensors);
    fputs("extern \"C\" void solution(", stream);
    for (int i = 0; i < count; i++) {
        print_pointer_type(stream, &p, tensors[i]);
        fprintf(stream, "%s, ", p.op->tensors[tensors[i]].name);
    }
    for (int i = 0; i < p.rank; i++)
        fprintf(stream, "size_t %s%s", p.spec->exercise.sizes[i], i + 1 < p.rank ? ", " : ")");
}

/* The linker sends the solution's calls of these functions here first. */
static const char stream_watchers[] =
    "static unsigned upwarp_stream_flags;\n"
    "extern \"C\" {\n"
    "cudaError_t __real_cudaStreamCreateWithPriority(cudaStream_t *, unsigned, int);\n"
    "cudaError_t __wrap_cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {\n"
    "    upwarp_stream_flags |= flags;\n"
    "    return __real_cudaStreamCreateWithPriority(stream, flags, priority);\n"
    "}\n"
    "cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {\n"
    "    return __wrap_cudaStreamCreateWithPriority(stream, flags, 0);\n"
    "}\n"
    "}\n";

/* Compiled after the learner's code, so a wrong signature is a compile error and `int` sizes convert. */
static char *write_caller(const exercise *e) {
    problem p = sample_problem(e);
    int tensors[UW_MAX_TENSORS], count = tensor_parameters(&p, tensors);
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) refuse("out of memory");
    fputs("#line 1 \"the judge\"\n", stream);
    print_includes(stream, e);
    fputs(stream_watchers, stream);
    fputs("extern \"C\" unsigned " SOLUTION_CALLER
          "(void *const *tensors, const int64_t *sizes) {\n    solution(",
          stream);
    for (int i = 0; i < count; i++) {
        fputc('(', stream);
        print_pointer_type(stream, &p, tensors[i]);
        fprintf(stream, ")tensors[%d], ", tensors[i]);
    }
    for (int i = 0; i < p.rank; i++) fprintf(stream, "sizes[%d]%s", i, i + 1 < p.rank ? ", " : ");\n");
    fputs("    return upwarp_stream_flags;\n}\n", stream);
    fclose(stream);
    return text;
}

char *compile_solution(const exercise *e, char *file) {
    char *caller = write_caller(e), *architecture = formatted("%d", describe_gpu().architecture);
    cuda_sources sources = {&file, 1, architecture, .epilogue = caller};
    sources.nvcc_flags = (repeated){
        {"-shared", "-O2", "-Xcompiler=-fPIC",
         "-Xlinker=--no-undefined,--wrap=cudaStreamCreateWithFlags,--wrap=cudaStreamCreateWithPriority"},
        4};
    char *module = compile_cuda(&sources);
    free(caller);
    free(architecture);
    return module;
}
