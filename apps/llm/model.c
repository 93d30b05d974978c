/* Steps take turns at two sets of inputs. While the GPU runs one step, the next one's inputs travel on a
 * second stream and the last one's tokens on a third, so the first stream holds nothing but steps, back to
 * back. */
#include "apps/files/halves.h"
#include "apps/llm/model_ranks.h"
#include "apps/ranks/ranks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    step_inputs inputs;
    cudaGraphExec_t *graphs; /* by pieces, table width and penalty, recorded on first use */
    cudaEvent_t sent, computed, returned;
    int32_t *tokens; /* pinned */
    int count;
    step_shape shape;
} turn;

struct llm_model {
    network net;
    model_limits limits;
    gpu_memory memory;
    size_t weight_bytes;
    bool uses_graphs;
    bool is_open;
    cudaStream_t compute, inward, outward;
    turn turns[MODEL_STEPS_IN_FLIGHT];
    uint64_t submitted, collected;
};

enum { USUAL_SEQUENCES = 256, USUAL_STEP_TOKENS = 2048, GRAPHS_PER_SIZE = 2 * TABLE_WIDTHS };

static int at_most(int64_t value, int64_t limit) { return (int)(value < limit ? value : limit); }

static bool settle_limits(llm_model *model, const model_options *options, failure *why) {
    const model_config *config = &model->net.config;
    if (options->pages < 0 || options->sequences < 0 || options->step_tokens < 0 || options->context < 0)
        return fail(why, "a limit is negative; expected 0 for the default, or more");
    if (options->context > config->context)
        return fail(why, "context is %d; this model has at most %d", options->context, config->context);
    if (options->pages > INT_MAX / MODEL_PAGE_TOKENS)
        return fail(why, "pages is %d; expected at most %d", options->pages, INT_MAX / MODEL_PAGE_TOKENS);
    if (options->fp8 && options->decoding > DECODE_FUSED)
        return fail(why, "only fused layers take FP8 weights");
    model_limits *limits = &model->limits;
    *limits = (model_limits){config->vocabulary, options->pages,
                             options->sequences ? options->sequences : USUAL_SEQUENCES,
                             options->step_tokens ? options->step_tokens : USUAL_STEP_TOKENS,
                             options->context ? options->context : config->context};
    limits->sequences = at_most(limits->sequences, limits->step_tokens);
    return true;
}

static bool make_streams(llm_model *model, failure *why) {
    cudaError_t error = cudaStreamCreateWithFlags(&model->compute, cudaStreamNonBlocking);
    if (!error) error = cudaStreamCreateWithFlags(&model->inward, cudaStreamNonBlocking);
    if (!error) error = cudaStreamCreateWithFlags(&model->outward, cudaStreamNonBlocking);
    model->net.stream = model->compute;
    return cuda_succeeded(error, "starting the GPU", why) &&
           op_succeeded(uw_context_create(&model->net.ctx, model->compute), why);
}

/* The fused layer reads the weights once for each tile of rows, which only sm_90 makes tall. FP8 weights
 * have no other product that leaves the activations in 16 bits. */
static int most_fused_rows(const model_options *options) {
    int device = 0, major = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
#ifdef UPWARP_HIP
    major = 0; /* AMD's 9 means something else */
#endif
    return options->fp8 ? INT_MAX : options->decoding > DECODE_FUSED ? 0 : major == 9 ? 64 : 4;
}

static bool make_cache(llm_model *model, bool fp8, failure *why) {
    const double SHARE_OF_FREE_MEMORY = 0.9; /* the rest is for workspaces, graphs and the steps' inputs */
    const model_config *c = &model->net.config;
    model_limits *limits = &model->limits;
    uw_tensor *cache = &model->net.cache;
    int64_t one_page[] = {2 * (int64_t)c->layers, c->kv_heads, MODEL_PAGE_TOKENS, c->head_width};
    *cache = uw_dense(NULL, model->net.weights.dtype, 4, one_page);
    if (limits->pages == 0) {
        size_t available, total;
        if (!cuda_succeeded(cudaMemGetInfo(&available, &total), "asking for free memory", why)) return false;
        int64_t fit = (int64_t)((double)available * SHARE_OF_FREE_MEMORY / (double)bytes_of(cache));
        int64_t wanted = (int64_t)limits->sequences * ((limits->context - 1) / MODEL_PAGE_TOKENS + 1);
        limits->pages = at_most(at_most(fit, INT_MAX / MODEL_PAGE_TOKENS), wanted);
        if (limits->pages == 0)
            return fail_as(why, UW_OUT_OF_MEMORY, "the weights leave no room on the GPU for keys and values");
    }
    if (!agree_on_limits(limits, &model->net, fp8, why)) return false;
    limits->context = at_most(limits->context, (int64_t)limits->pages * MODEL_PAGE_TOKENS);
    cache->shape[0] *= limits->pages;
    return gpu_allocate(&model->memory, cache, "the pages of keys and values", why);
}

static bool make_turn(llm_model *model, turn *t, failure *why) {
    size_t sequences = (size_t)model->limits.sequences;
    t->graphs = calloc(sequences * GRAPHS_PER_SIZE, sizeof(cudaGraphExec_t));
    if (!t->graphs) return fail_for_memory(why);
    cudaError_t error = cudaMallocHost((void **)&t->tokens, sequences * sizeof *t->tokens);
    if (!error) error = cudaEventCreateWithFlags(&t->sent, cudaEventDisableTiming);
    if (!error) error = cudaEventCreateWithFlags(&t->computed, cudaEventDisableTiming);
    if (!error) error = cudaEventCreateWithFlags(&t->returned, cudaEventDisableTiming);
    return cuda_succeeded(error, "preparing for steps", why) &&
           inputs_open(&t->inputs, &model->limits, &model->memory, why);
}

static bool set_up(llm_model *model, const char *folder, const model_options *options, failure *why) {
    network *net = &model->net;
    if (!read_model_config(&net->config, folder, why) || !settle_limits(model, options, why)) return false;
    if (!find_share(&net->share, &net->config, ranks_rank(), ranks_size(), why)) return fail_in(why, folder);
    if (!make_streams(model, why)) return false;
    net->most_fused_rows = most_fused_rows(options);
    model->uses_graphs = options->decoding != DECODE_SEPARATE;
    weights_request request = {&net->config, &net->share,   options->fp8, options->decoding == DECODE_FASTEST,
                               net->ctx,     &model->memory};
    if (!load_weights(&net->weights, folder, &request, why)) return false;
    model->weight_bytes = model->memory.bytes;
    net->config = narrowed(net->config, &net->share);
    return allocate_activations(net, &model->limits, &model->memory, why) &&
           make_cache(model, options->fp8, why) && make_turn(model, &model->turns[0], why) &&
           make_turn(model, &model->turns[1], why) &&
           cuda_succeeded(cudaDeviceSynchronize(), "preparing for steps", why);
}

llm_model *model_open(const char *folder, const model_options *options, failure *why) {
    llm_model *model = calloc(1, sizeof *model);
    if (!model) return fail_for_memory(why), NULL;
    model->is_open = set_up(model, folder, options, why);
    if (model->is_open) return model;
    model_close(model);
    return NULL;
}

static void close_turn(turn *t, int sequences) {
    for (int i = 0; t->graphs && i < sequences * GRAPHS_PER_SIZE; i++)
        if (t->graphs[i]) cudaGraphExecDestroy(t->graphs[i]);
    free(t->graphs);
    cudaEvent_t events[] = {t->sent, t->computed, t->returned, NULL};
    for (cudaEvent_t *event = events; *event; event++) cudaEventDestroy(*event);
    cudaFreeHost(t->tokens);
    inputs_close(&t->inputs);
}

void model_close(llm_model *model) {
    if (!model) return;
    if (model->is_open) send_step(NULL, 0);
    ranks_watch("the last step");
    cudaStream_t streams[] = {model->compute, model->inward, model->outward, NULL};
    for (cudaStream_t *stream = streams; *stream; stream++) cudaStreamSynchronize(*stream);
    for (int i = 0; i < MODEL_STEPS_IN_FLIGHT; i++) close_turn(&model->turns[i], model->limits.sequences);
    uw_context_destroy(model->net.ctx);
    for (cudaStream_t *stream = streams; *stream; stream++) cudaStreamDestroy(*stream);
    gpu_free_all(&model->memory);
    free(model->net.weights.blocks);
    free(model);
    ranks_watch(NULL);
}

model_limits model_limits_of(const llm_model *model) { return model->limits; }
size_t model_weight_bytes(const llm_model *model) { return model->weight_bytes; }

static cudaGraphExec_t *graph_of(const turn *t) {
    return &t->graphs[(t->shape.pieces - 1) * GRAPHS_PER_SIZE + 2 * t->shape.width + t->shape.penalises];
}

static bool record_graph(llm_model *model, turn *t, uw_tensor sampled, failure *why) {
    const char *doing = "recording a step";
    if (!cuda_succeeded(cudaStreamBeginCapture(model->compute, cudaStreamCaptureModeThreadLocal), doing, why))
        return false;
    uw_status status = model_forward(&model->net, &t->inputs, t->shape, sampled);
    cudaGraph_t graph = NULL;
    cudaError_t error = cudaStreamEndCapture(model->compute, &graph);
    bool recorded = op_succeeded(status, why) && cuda_succeeded(error, doing, why) &&
                    cuda_succeeded(cudaGraphInstantiate(graph_of(t), graph, 0), doing, why);
    if (graph) cudaGraphDestroy(graph);
    return recorded;
}

/* A size's first step is launched kernel by kernel, which grows the workspace, as a recording may not. Its
 * graph is then recorded while it runs. */
static bool launch_step(llm_model *model, turn *t, uw_tensor sampled, failure *why) {
    bool wants_graph = t->shape.decodes && model->uses_graphs;
    if (wants_graph && *graph_of(t))
        return cuda_succeeded(cudaGraphLaunch(*graph_of(t), model->compute), "launching a step", why);
    return op_succeeded(model_forward(&model->net, &t->inputs, t->shape, sampled), why) &&
           (!wants_graph || record_graph(model, t, sampled, why));
}

static cudaError_t hand_over(cudaStream_t from, cudaEvent_t event, cudaStream_t to) {
    cudaError_t error = cudaEventRecord(event, from);
    return error ? error : cudaStreamWaitEvent(to, event, 0);
}

static bool start_step(llm_model *model, const model_piece *pieces, int count, failure *why) {
    turn *t = &model->turns[model->submitted % 2], *other = &model->turns[(model->submitted + 1) % 2];
    cudaError_t error = inputs_send(&t->inputs, pieces, count, t->shape, model->inward);
    if (!error) error = hand_over(model->inward, t->sent, model->compute);
    if (!cuda_succeeded(error, "sending a step's inputs", why)) return false;

    uw_tensor sampled = input_vector(&other->inputs, SAMPLED, UW_I32, t->shape.pieces);
    if (!launch_step(model, t, sampled, why)) return false;

    error = hand_over(model->compute, t->computed, model->outward);
    if (!error)
        error = cudaMemcpyAsync(t->tokens, sampled.data, bytes_of(&sampled), cudaMemcpyDeviceToHost,
                                model->outward);
    if (!error) error = cudaEventRecord(t->returned, model->outward);
    t->count = count;
    model->submitted++;
    return cuda_succeeded(error, "asking for a step's tokens", why);
}

/* Ends a watched part of a step. If that failed, the other ranks would wait for this one in vain. */
static bool end_watch(bool succeeded, const failure *why) {
    if (!succeeded && ranks_size() > 1) ranks_end_job("%s", why->text);
    ranks_watch(NULL);
    return succeeded;
}

bool model_submit(llm_model *model, const model_piece *pieces, int count, failure *why) {
    if (model->submitted - model->collected == MODEL_STEPS_IN_FLIGHT)
        return fail(why, "%d steps are in flight already; collect one first", MODEL_STEPS_IN_FLIGHT);
    int earlier = model->turns[(model->submitted + 1) % 2].count;
    if (!shape_step(&model->turns[model->submitted % 2].shape, pieces, count, earlier, &model->limits, why))
        return false;
    send_step(pieces, count);
    ranks_watch("a step of the model");
    return end_watch(start_step(model, pieces, count, why), why);
}

bool model_collect(llm_model *model, int32_t *tokens, failure *why) {
    if (model->collected == model->submitted) return fail(why, "no step is in flight");
    turn *t = &model->turns[model->collected++ % 2];
    ranks_watch("a step of the model");
    if (!end_watch(cuda_succeeded(cudaEventSynchronize(t->returned), "running a step", why), why))
        return false;
    memcpy(tokens, t->tokens, t->count * sizeof *tokens);
    return op_succeeded(uw_context_poll(model->net.ctx), why);
}

bool model_read_logits(llm_model *model, int piece, float *logits, failure *why) {
    const turn *last = &model->turns[(model->submitted + 1) % 2];
    if (piece < 0 || piece >= last->count)
        return fail(why, "piece is %d; the last step had %d of them", piece, last->count);
    uw_tensor row = slice(logits_of(&model->net, last->shape.pieces), 0, piece, 1);
    cudaError_t error = cudaStreamSynchronize(model->compute);
    if (!error) error = cudaMemcpy(logits, row.data, bytes_of(&row), cudaMemcpyDeviceToHost);
    for (int64_t i = row.shape[1] - 1; row.dtype != UW_F32 && i >= 0; i--) { /* from the end, so in place */
        uint16_t bits;
        memcpy(&bits, (char *)logits + i * sizeof bits, sizeof bits);
        logits[i] = widened(bits, row.dtype);
    }
    return cuda_succeeded(error, "reading logits", why);
}
