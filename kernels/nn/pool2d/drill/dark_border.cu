// Find the bug. It passes on photographs, and on everything that has come through a ReLU.
__global__ void pool(const float *x, float *y, long count, long height, long width) {
    long output = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (output >= count) return;
    long i = output / width % height, j = output % width;
    float maximum = x[output];
    for (int down = -1; down <= 1; down++) {
        for (int across = -1; across <= 1; across++) {
            bool inside = i + down >= 0 && i + down < height && j + across >= 0 && j + across < width;
            float value = inside ? x[output + down * width + across] : 0;
            if (value > maximum || isnan(value)) maximum = value;
        }
    }
    y[output] = maximum;
}

extern "C" void solution(const float *x, float *y, size_t batch, size_t channels, size_t height,
                         size_t width) {
    size_t count = batch * channels * height * width;
    pool<<<(count + 255) / 256, 256>>>(x, y, count, height, width);
}
