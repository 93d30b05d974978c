// A first layer has three channels, which fill neither a chunk nor a box. So a first kernel copies the image,
// with a thread for each chunk, and pads its channels to whole chunks and its rows with their zeros. A row of
// taps is then one run of memory, and can pass for a single tap with many channels. Neighbouring "pixels" of
// that image overlap, which is only a matter of strides. The same pays up to half a box of channels.
#include "device/chunk.cuh"
#include "device/strided.cuh"
#include "elements.cuh"
#include "method.cuh"

constexpr int THREADS = 256;
constexpr size_t ALIGNMENT = 256;

// Rows of pixels, of x or of the weight. In the copy, each row starts with `left` pixels of zeros.
struct rows {
    const uint16_t *data;
    int64_t image_stride, row_stride, column_stride, channel_stride, width, channels, left;
};

__global__ void conv2d_fold(chunk *to, int64_t count, divisor chunks, divisor width, divisor height,
                            rows from) {
    uint64_t image = thread_in_grid();
    if (image >= count) return;
    int64_t channel = divide(image, chunks) * PER_CHUNK<uint16_t>;
    int64_t column = divide(image, width) - from.left, row = divide(image, height);
    const uint16_t *pixel =
        from.data + image * from.image_stride + row * from.row_stride + column * from.column_stride;
    wait_for_earlier_kernels();
    chunk_of<uint16_t> padded = {};
#pragma unroll
    for (int i = 0; i < PER_CHUNK<uint16_t>; i++)
        if (channel + i < from.channels && column >= 0 && column < from.width)
            padded.at[i] = pixel[(channel + i) * from.channel_stride];
    to[thread_in_grid()] = padded.whole;
}

// `first` is the axis of images or of filters. Rows and columns follow it, and channels are last.
static void fold(const uw_job *job, const uw_tensor &to, const uw_tensor &from, int first, int64_t left) {
    const int64_t *shape = from.shape + first, *strides = from.strides + first;
    int64_t padded = padded_channels(&from), chunks = padded / PER_CHUNK<uint16_t>;
    int64_t width = to.strides[first + 1] / padded, count = shape[0] * shape[1] * width * chunks;
    launch(job, conv2d_fold, {ceil_div(count, THREADS), THREADS}, (chunk *)to.data, count, divisor_of(chunks),
           divisor_of(width), divisor_of(shape[1]),
           {(const uint16_t *)from.data, strides[0], strides[1], strides[2], from.strides[CHANNEL], shape[2],
            from.shape[CHANNEL], left});
}

void uw_fold_images(const uw_job *job, const convolution *folded, const convolution *c) {
    fold(job, folded->in, c->in, IMAGE, c->across.padding);
}

static uw_tensor take_memory(uw_dtype dtype, const int64_t (&shape)[5], void *memory, size_t *used) {
    uw_tensor tensor = uw_dense((void *)((uintptr_t)memory + *used), dtype, 5, shape);
    *used += ceil_div(uw_count(&tensor) * uw_dtype_size(dtype), ALIGNMENT) * ALIGNMENT;
    return tensor;
}

convolution uw_folded(const convolution *c, void *memory, size_t *bytes) {
    int64_t taps = c->weight.shape[TAP_COLUMN], windows = c->out.shape[COLUMN];
    int64_t padded = padded_channels(&c->in);
    int64_t width = (windows - 1) * c->across.stride + taps, channels = taps * padded;
    convolution folded = *c;
    *bytes = 0;
    folded.in =
        take_memory(c->in.dtype, {c->in.shape[IMAGE], c->in.shape[ROW], width, 1, padded}, memory, bytes);
    folded.weight = take_memory(
        c->in.dtype, {1, c->weight.shape[FILTER], c->weight.shape[TAP_ROW], 1, channels}, memory, bytes);
    folded.in.shape[COLUMN] = windows;
    folded.in.strides[COLUMN] *= c->across.stride;
    folded.in.shape[CHANNEL] = channels;
    folded.across = {1, 0, 1};
    return folded;
}

bool uw_can_map(const uw_gpu *gpu, const convolution *folded) {
    return gpu->arch == 90 && !uw_by_tma.objection(folded);
}

static const method &method_for(const uw_gpu *gpu, const convolution *folded) {
    return uw_can_map(gpu, folded) ? uw_by_tma : uw_by_mma;
}

static size_t scratch_bytes(const uw_gpu *gpu, const convolution *c) {
    size_t bytes;
    convolution folded = uw_folded(c, nullptr, &bytes);
    return bytes + method_for(gpu, &folded).scratch_bytes(gpu, &folded);
}

static void launch_folded(const uw_job *job, const convolution *c) {
    size_t bytes;
    convolution folded = uw_folded(c, job->scratch, &bytes);
    fold(job, folded.weight, c->weight, FILTER, 0);
    uw_fold_images(job, &folded, c);
    uw_job rest = *job;
    rest.scratch = (char *)job->scratch + bytes;
    method_for(&job->gpu, &folded).launch(&rest, &folded);
}

static const char *objection(const convolution *c) {
    if (c->in.shape[CHANNEL] > MOST_FOLDED_CHANNELS || c->in.shape[GROUP] > 1)
        return "it is for 32 channels or fewer";
    if (uw_count(&c->in) == 0 || uw_count(&c->out) == 0) return "there is nothing to fold";
    if (c->across.dilation > 1) return "the taps of a row must be neighbours";
    if (c->across.padding > c->weight.shape[TAP_COLUMN]) return "the copy would be mostly padding";
    return uw_by_mma.objection(c);
}

const method uw_by_folding = {objection, scratch_bytes, launch_folded};

RUNG(conv2d_folded) = {
    .name = "folded",
    .idea = "with few channels, a row of taps passes for one tap",
    .architectures = UW_SINCE_SM80,
    .shared_bytes = CONV2D_MMA_SHARED_BYTES,
    .layouts = {UW_ROWS | UW_ALIGNED},
    .objection = objection_of<uw_by_folding>,
    .scratch_bytes = scratch_bytes_of<uw_by_folding>,
    .launch = {nullptr, nullptr, run<uw_by_folding>, run<uw_by_folding>},
};
