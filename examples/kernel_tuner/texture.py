"""Blurs an image through a texture, which clamps at the edges. CuPy makes the texture object."""

import numpy as np
from cupy.cuda import runtime, texture
from tune_cuda.kernel_tuner import tune_kernel

SOURCE = """
__global__ void __launch_bounds__(block_size_x * block_size_y)
blur(float *out, cudaTextureObject_t image, int side)
{
#pragma unroll
    for (int k = 0; k < tile_x * tile_y; k++) {
        const int x = (blockIdx.x * tile_x + k % tile_x) * block_size_x + threadIdx.x;
        const int y = (blockIdx.y * block_size_y + threadIdx.y) * tile_y + k / tile_x;
        float sum = 0;
#pragma unroll
        for (int tap = 0; tap < 9; tap++)
            sum += tex2D<float>(image, x + tap % 3 - 0.5f, y + tap / 3 - 0.5f);
        out[y * side + x] = sum / 9;
    }
}
"""

side = 2048
image = np.random.default_rng(1).random((side, side), dtype=np.float32)
framed = np.pad(image, 1, mode="edge")
right = np.zeros_like(image)
for y, x in np.ndindex(3, 3):
    right += framed[y : y + side, x : x + side] / 9

channel = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
texels = texture.CUDAarray(channel, side, side)
texels.copy_from(image)
sampler = texture.TextureObject(
    texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=texels),
    texture.TextureDescriptor([runtime.cudaAddressModeClamp] * 2),
)

results, env = tune_kernel(
    "blur",
    SOURCE,
    (side, side),
    [np.zeros_like(image), np.uint64(sampler.ptr), np.int32(side)],
    {
        "block_size_x": [8, 16, 32, 64],
        "block_size_y": [4, 8, 16],
        "tile_x": [1, 2, 4],
        "tile_y": [1, 2, 4],
    },
    grid_div_x=["block_size_x", "tile_x"],
    grid_div_y=["block_size_y", "tile_y"],
    answer=[right, None, None],
    lang="cupy",
)
