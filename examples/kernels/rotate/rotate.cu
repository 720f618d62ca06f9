/* rotate.cu - turns an image about its centre. The texture unit interpolates between four pixels,
 * and gives zeros outside the image.
 *   BX, BY  threads a block  squarer: neighbouring threads share more of the texture cache
 *   ROWS    rows a thread    larger: more fetches in flight, fewer blocks to fill the SMs */
__global__ void rotate(cudaTextureObject_t image, float *out, float cosine, float sine, int width,
                       int height)
{
    const int x = blockIdx.x * BX + threadIdx.x;
    const float u = x + 0.5f - 0.5f * width;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const int y = (blockIdx.y * ROWS + row) * BY + threadIdx.y;
        const float v = y + 0.5f - 0.5f * height;
        if (x < width && y < height)
            out[(size_t)y * width + x] = tex2D<float>(image, cosine * u - sine * v + 0.5f * width,
                                                      sine * u + cosine * v + 0.5f * height);
    }
}
