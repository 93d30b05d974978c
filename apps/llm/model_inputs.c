#include "apps/llm/model_inputs.h"

#include <string.h>

static const int table_widths[TABLE_WIDTHS] = {16, 32, INT32_MAX};

bool inputs_open(step_inputs *inputs, const model_limits *limits, gpu_memory *memory, failure *why) {
    enum { ALIGNMENT = 16 };
    inputs->table_width = pages_for(limits->context);
    inputs->seen_words = words_for(limits->vocabulary);
    size_t rows = (size_t)limits->step_tokens, pieces = (size_t)limits->sequences;
    size_t words[INPUT_ARRAYS] = {[TOKENS] = rows,
                                  [SOURCES] = rows,
                                  [PLACES] = 2 * rows,
                                  [STARTS] = pieces + 1,
                                  [SEEDS] = 2 * pieces,
                                  [PAGE_TABLE] = pieces * (size_t)inputs->table_width,
                                  [SEEN] = pieces * (size_t)inputs->seen_words};
    for (int i = 0; i < INPUT_ARRAYS; i++) {
        size_t bytes = (words[i] ? words[i] : pieces) * sizeof(int32_t);
        inputs->offsets[i + 1] = inputs->offsets[i] + (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    size_t bytes = inputs->offsets[INPUT_ARRAYS];
    uw_tensor all = uw_vector(NULL, UW_U8, (int64_t)bytes);
    if (!gpu_allocate(memory, &all, "a step's inputs", why)) return false;
    inputs->device = all.data;
    cudaError_t error = cudaMallocHost((void **)&inputs->host, bytes);
    if (!error) memset(inputs->host, 0, inputs->offsets[PAGE_TABLE]);
    if (!error) error = cudaMemset(inputs->device, 0, bytes);
    return cuda_succeeded(error, "making room for a step's inputs", why);
}

void inputs_close(step_inputs *inputs) { cudaFreeHost(inputs->host); }

static bool check_piece(const model_piece *piece, int earlier, const model_limits *limits, failure *why) {
    if (piece->count < 1 || piece->position < 0 || piece->count > limits->context - piece->position)
        return fail(why, "a piece has %d tokens from position %d; expected some, within the context of %d",
                    piece->count, piece->position, limits->context);
    if (!piece->tokens && (piece->count != 1 || piece->follows < 0 || piece->follows >= earlier))
        return fail(why, "a piece of %d tokens follows piece %d; expected one token, after one of %d pieces",
                    piece->count, piece->follows, earlier);
    for (int i = 0; piece->tokens && i < piece->count; i++)
        if (piece->tokens[i] < 0 || piece->tokens[i] >= limits->vocabulary)
            return fail(why, "a token is %d; expected 0 to %d", piece->tokens[i], limits->vocabulary - 1);
    for (int i = 0; i < pages_for(piece->position + piece->count); i++)
        if (piece->pages[i] < 0 || piece->pages[i] >= limits->pages)
            return fail(why, "a page is %d; expected 0 to %d", piece->pages[i], limits->pages - 1);
    return true;
}

/* Each size needs graphs of its own. A few rows cost by the row, and more by eights. */
static int padded(int count) {
    int multiple = count <= 4 ? 1 : count <= 64 ? 8 : 32;
    return (count + multiple - 1) / multiple * multiple;
}

bool shape_step(step_shape *shape, const model_piece *pieces, int count, int earlier,
                const model_limits *limits, failure *why) {
    if (count < 1 || count > limits->sequences)
        return fail(why, "a step has %d pieces; expected 1 to %d", count, limits->sequences);
    *shape = (step_shape){count};
    for (const model_piece *piece = pieces; piece < pieces + count; piece++) {
        if (!check_piece(piece, earlier, limits, why)) return false;
        if (piece->count > limits->step_tokens - shape->rows)
            return fail(why, "a step has more than its limit of %d tokens", limits->step_tokens);
        shape->rows += piece->count;
        shape->penalises |= penalises(piece->sampling);
        int pages = pages_for(piece->position + piece->count);
        if (pages > shape->pages) shape->pages = pages;
    }
    while (shape->pages > table_widths[shape->width]) shape->width++;
    shape->decodes = shape->rows == count;
    if (shape->decodes && padded(count) <= limits->sequences && padded(count) <= limits->step_tokens)
        shape->pieces = shape->rows = padded(count);
    return true;
}

uw_tensor page_table_of(const step_inputs *inputs, step_shape shape) {
    uw_tensor table =
        uw_matrix(inputs->device + inputs->offsets[PAGE_TABLE], UW_I32, shape.pieces, inputs->table_width);
    return table_widths[shape.width] < inputs->table_width ? slice(table, 1, 0, table_widths[shape.width])
                                                           : table;
}

uw_tensor seen_tokens_of(const step_inputs *inputs, step_shape shape) {
    return uw_matrix(inputs->device + inputs->offsets[SEEN], UW_I32, shape.pieces, inputs->seen_words);
}

#define ARRAY(type, which) ((type *)(inputs->host + inputs->offsets[which]))

static void write_row(step_inputs *inputs, int row, const model_piece *piece, int i) {
    int position = piece->position + i, first_token = (int)(inputs->offsets[TOKENS] / sizeof(int32_t));
    ARRAY(int32_t, TOKENS)[row] = piece->tokens ? piece->tokens[i] : 0;
    ARRAY(int32_t, SOURCES)[row] = piece->tokens ? first_token + row : piece->follows;
    int32_t *place = ARRAY(int32_t, PLACES) + 2 * (size_t)row;
    place[0] = position;
    place[1] = piece->pages ? piece->pages[position / MODEL_PAGE_TOKENS] * MODEL_PAGE_TOKENS +
                                  position % MODEL_PAGE_TOKENS
                            : -1;
}

static void write_piece(step_inputs *inputs, int number, const model_piece *piece) {
    int first_row = ARRAY(int32_t, STARTS)[number],
        length = piece->pages ? piece->position + piece->count : 0;
    for (int i = 0; i < piece->count; i++) write_row(inputs, first_row + i, piece, i);
    ARRAY(int32_t, STARTS)[number + 1] = first_row + piece->count;
    ARRAY(int32_t, LAST_ROWS)[number] = first_row + piece->count - 1;
    ARRAY(int32_t, LENGTHS)[number] = ARRAY(int32_t, DRAWS)[number] = length;
    ARRAY(float, TEMPERATURES)[number] = piece->sampling.temperature;
    ARRAY(int32_t, TOP_KS)[number] = piece->sampling.top_k;
    ARRAY(float, TOP_PS)[number] = piece->sampling.top_p;
    ARRAY(uint64_t, SEEDS)[number] = piece->sampling.seed;
    ARRAY(float, PENALTIES)[number] = piece->sampling.repetition_penalty;
    if (piece->seen)
        memcpy(ARRAY(uint32_t, SEEN) + (size_t)number * inputs->seen_words, piece->seen,
               inputs->seen_words * sizeof *piece->seen);
    if (piece->pages)
        memcpy(ARRAY(int32_t, PAGE_TABLE) + (size_t)number * inputs->table_width, piece->pages,
               pages_for(length) * sizeof(int32_t));
}

cudaError_t inputs_send(step_inputs *inputs, const model_piece *pieces, int count, step_shape shape,
                        cudaStream_t stream) {
    const model_piece idle = {.tokens = (const int32_t[]){0}, .count = 1};
    for (int i = 0; i < shape.pieces; i++) write_piece(inputs, i, i < count ? &pieces[i] : &idle);
    size_t first = inputs->offsets[TOKENS], table = inputs->offsets[PAGE_TABLE];
    size_t pitch = inputs->table_width * sizeof(int32_t);
    cudaError_t error = cudaMemcpyAsync(inputs->device + first, inputs->host + first, table - first,
                                        cudaMemcpyHostToDevice, stream);
    if (!error && shape.penalises)
        error = cudaMemcpyAsync(inputs->device + inputs->offsets[SEEN], ARRAY(uint32_t, SEEN),
                                (size_t)count * inputs->seen_words * sizeof(uint32_t), cudaMemcpyHostToDevice,
                                stream);
    if (error) return error;
    return cudaMemcpy2DAsync(inputs->device + table, pitch, inputs->host + table, pitch,
                             shape.pages * sizeof(int32_t), (size_t)count, cudaMemcpyHostToDevice, stream);
}
