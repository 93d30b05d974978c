// The scalar rung moves few bytes with each instruction, works out the same two powers for every weight, and
// needs two launches. Here the elementwise engine moves chunks, a thread works out the rates once for its
// whole chunk, and the last block to finish counts the step.
#include "device/elementwise/engine.cuh"
#include "update.cuh"

template <typename T> using update_operands = operands<T, 3, 4, 1>;

template <typename T>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS, sizeof(T) == 4 ? 4 : 2)
    optimizer_engine(update_operands<T> all, rule r, int64_t *next_step, unsigned *counter) {
    span mine = await_span(all);
    rates now = rates_of(r);
    work_on_span(all, mine, [&](float *out, const float *in) {
        state next =
            updated(r, now, {in[0], in[MOMENT1 - WEIGHT], in[MOMENT2 - WEIGHT]}, in[GRADIENT - WEIGHT]);
        out[NEXT_WEIGHT] = next.weight;
        out[NEXT_MOMENT1] = next.moment1;
        out[NEXT_MOMENT2] = next.moment2;
    });
    if (next_step && is_last_block(counter, gridDim.x) && threadIdx.x == 0) *next_step = now.next_step;
}

template <typename T> static void run(const uw_job *job) {
    const uw_tensor *t = job->tensors;
    const uw_tensor tensors[] = {t[NEXT_WEIGHT], t[NEXT_MOMENT1], t[NEXT_MOMENT2], t[WEIGHT],
                                 t[GRADIENT],    t[MOMENT1],      t[MOMENT2]};
    auto all = operands_of<T, 3, 4, 1>(tensors);
    launch(job, optimizer_engine<T>, grid_for(all), all, rule_of(job), data<int64_t>(job, NEXT_STEP),
           job->counters);
}

RUNG(optimizer_engine) = {
    .name = "engine",
    .idea = "chunks, rates once a thread, and the last block counts",
    .architectures = UW_ANY_GPU,
    .layouts = {UW_ROWS, UW_ROWS, UW_ROWS, UW_DENSE, UW_ROWS, UW_ROWS, UW_ROWS, UW_ROWS},
    .launch = EACH_FLOAT(run),
};
