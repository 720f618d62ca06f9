/* A horizontal blur, written for Kernel Tuner. The weights come from either kind of memory. */
#ifndef kernel_tuner
#error the tuner defines kernel_tuner
#endif

__constant__ float weights[taps];

extern "C" __global__ void blur(float *out, const float *in, const float *global_weights, int width,
                                int height)
{
    const int y = blockIdx.y * block_size_y + threadIdx.y;
    for (int t = 0; t < tile_size_x; t++) {
        const int x = (blockIdx.x * tile_size_x + t) * block_size_x + threadIdx.x;
        if (x >= width || y >= height)
            return;
        float sum = 0;
#pragma unroll loop_unroll_factor_k
        for (int k = 0; k < taps; k++)
            sum += in[y * (width + taps - 1) + x + k] * (use_cmem ? weights[k] : global_weights[k]);
        out[y * width + x] = sum * block_size_z;
    }
}
