#define image_height 4096
#define image_width 4096
#define filter_height 5
#define filter_width 5
#define input_width (image_width + filter_width - 1)
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif
#ifndef use_padding
#define use_padding 1
#endif
__constant__ float d_filter[filter_height * filter_width];
__global__ void conv(float *output, float *input) {
  int tx = threadIdx.x, ty = threadIdx.y;
  int by = blockIdx.y * block_size_y * tile_size_y;
  int bx = blockIdx.x * block_size_x * tile_size_x;
#if use_padding == 1
  __shared__ float pad[33];
#endif
  for (int yi = 0; yi < tile_size_y; yi++)
    for (int xi = 0; xi < tile_size_x; xi++) {
      int y = by + ty + yi * block_size_y, x = bx + tx + xi * block_size_x;
      float s = 0;
      if (y < image_height && x < image_width) {
        for (int i = 0; i < filter_height; i++)
          for (int j = 0; j < filter_width; j++) s += input[(y + i) * input_width + x + j] * d_filter[i * filter_width + j];
        output[y * image_width + x] = s;
      }
    }
}
