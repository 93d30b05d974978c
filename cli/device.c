/* upwarp device: the GPU, its peak rates, and how near to them real kernels come. */
#include "cli/fields.h"
#include "cli/ops.h"
#include "harness/gpu.h"

typedef struct {
    const char *name, *op, *shape;
    uw_dtype dtype;
} ceiling;

static const ceiling ceilings[] = {
    {"read", "reduce", "134217728", UW_F32},
    {"mixed", "add", "134217728", UW_F32}, /* two reads to a write */
    {"f32", "gemm", "4096x4096x4096", UW_F32},
    {"f16", "gemm", "4096x4096x4096", UW_F16},
};

static json_t *measure(session *s, const gpu_facts *gpu, const ceiling *c) {
    problem p = new_problem(uw_op_named(c->op), c->dtype);
    trial t;
    if (set_shape(&p, c->shape) || finish_problem(&p, NULL) || !open_trial(&t, &p)) return NULL;
    progress("measuring %s", c->name);
    stopwatch w = open_stopwatch(&t);
    double microseconds;
    verdict v = time_contender(&w, library_contender(s), &microseconds);
    close_stopwatch(&w);
    close_trial(&t);
    if (v.outcome != PASSED) {
        report_failure(&p, c->name, &v);
        return NULL;
    }
    time_floor least = floor_of(&p, gpu);
    double work = least.is_arithmetic ? p.spec->cost(&p).flops / 1e6 : bytes_moved(&p) / 1e3;
    return json_pack("{sssssfsfss}", "name", c->name, "unit", least.is_arithmetic ? "TFLOP/s" : "GB/s",
                     "measured", work / microseconds, "peak", work / least.microseconds, "by", c->op);
}

static void print_device(const gpu_facts *gpu, json_t *measured) {
    size_t i;
    json_t *c;
    progress("%s", "");
    printf("%s\n  sm_%d, %d SMs, %.1f GiB of memory, %zu MiB of L2, up to %zu KiB of shared memory a block\n",
           gpu->name, gpu->architecture, gpu->sms, (double)gpu->memory_bytes / (1 << 30), gpu->l2_bytes >> 20,
           gpu->shared_bytes >> 10);
    json_array_foreach(measured, i, c) {
        printf("  %-5s %7.1f of %7.1f %-7s (%s)\n", text_field(c, "name"), real_field(c, "measured"),
               real_field(c, "peak"), text_field(c, "unit"), text_field(c, "by"));
    }
    if (in_simulator()) printf("  The simulator has no clock, so there are no ceilings to measure.\n");
}

static int run(int argc, char **argv) {
    bool as_json = false;
    backend_wish wish = {0};
    const flag flags[] = {{"json", NULL, "print JSON", .given = &as_json}, BACKEND_FLAGS(wish), {NULL}};
    operands given = parse_arguments(&device_command, argc, argv, flags);
    if (given.count)
        refuse("device takes no operand, but got \"%s\"; CUDA_VISIBLE_DEVICES picks a GPU", given.items[0]);
    session s = start_session(wish);
    gpu_facts gpu = describe_gpu();
    json_t *measured = json_array();
    for (size_t i = 0; !in_simulator() && i < sizeof ceilings / sizeof *ceilings; i++)
        json_array_append_new(measured, measure(&s, &gpu, &ceilings[i]));
    close_session(&s);

    int driver = 0, runtime = 0;
    cudaDriverGetVersion(&driver);
    cudaRuntimeGetVersion(&runtime);
    if (as_json)
        print_json(json_pack("{sssbsisisIsIsIsisisO}", "name", gpu.name, "simulated", in_simulator(),
                             "architecture", gpu.architecture, "sms", gpu.sms, "memory_bytes",
                             (json_int_t)gpu.memory_bytes, "l2_bytes", (json_int_t)gpu.l2_bytes,
                             "shared_bytes", (json_int_t)gpu.shared_bytes, "driver_cuda", driver,
                             "runtime_cuda", runtime, "ceilings", measured));
    else
        print_device(&gpu, measured);
    json_decref(measured);
    return 0;
}

const command device_command = {"device", "Describe the GPU and measure its ceilings", "[--json]",
                                "upwarp device", run};
