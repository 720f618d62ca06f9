#define VERTICES 600
#define nr_stations 48
__constant__ float2 verts[VERTICES];
__global__ void poly(int *bitmap, const float2 *points, int n) {
  int i = blockIdx.x * block_size_x * tile_size + threadIdx.x;
  for (int t = 0; t < tile_size; t++) {
    int at = i + t * block_size_x, c = 0;
    if (at >= n) return;
    for (int j = 0; j < VERTICES; j++)
#if between_method == 0
      c ^= verts[j].y > points[at].y;
#elif between_method == 1
      c ^= points[at].y - verts[j].y < 0;
#elif between_method == 2
      c ^= !(verts[j].y <= points[at].y);
#endif
    bitmap[at] = c * nr_stations;
  }
}
