/* reference.cu - the same rotation, one thread a pixel, with the interpolation written out. */
__global__ void rotate_plainly(cudaTextureObject_t image, float *out, float cosine, float sine,
                               int width, int height)
{
    const size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= (size_t)width * height)
        return;
    const double u = i % width + 0.5 - 0.5 * width, v = i / width + 0.5 - 0.5 * height;
    const double x = cosine * u - sine * v + 0.5 * width - 0.5;
    const double y = sine * u + cosine * v + 0.5 * height - 0.5;
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        const double column = floor(x) + corner % 2, row = floor(y) + corner / 2;
        /* At a pixel's centre, the filter gives just that pixel. */
        sum += (1 - fabs(x - column)) * (1 - fabs(y - row)) *
               tex2D<float>(image, column + 0.5, row + 0.5);
    }
    out[i] = sum;
}
