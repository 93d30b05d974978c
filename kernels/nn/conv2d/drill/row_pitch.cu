// Find the bug. This direct convolution is right for filters that are one tap wide.
__global__ void convolve(const float *x, const float *weight, const float *bias, float *y, size_t outputs,
                         size_t height, size_t width, size_t channels, size_t filters, size_t taps_down,
                         size_t taps_across) {
    size_t number = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (number >= outputs) return;
    size_t rows = height - taps_down + 1, columns = width - taps_across + 1;
    size_t pixel = number % (rows * columns), plane = number / (rows * columns);
    size_t filter = plane % filters, image = plane / filters;
    const float *corner = x + image * channels * height * width + pixel;
    weight += filter * channels * taps_down * taps_across;

    float sum = bias[filter];
    for (size_t c = 0; c < channels; c++)
        for (size_t r = 0; r < taps_down; r++)
            for (size_t s = 0; s < taps_across; s++) sum += corner[(c * height + r) * width + s] * *weight++;
    y[number] = sum;
}

extern "C" void solution(const float *x, const float *weight, const float *bias, float *y, size_t images,
                         size_t height, size_t width, size_t channels, size_t filters, size_t taps_down,
                         size_t taps_across) {
    size_t outputs = images * filters * (height - taps_down + 1) * (width - taps_across + 1);
    convolve<<<(outputs + 255) / 256, 256>>>(x, weight, bias, y, outputs, height, width, channels, filters,
                                             taps_down, taps_across);
}
