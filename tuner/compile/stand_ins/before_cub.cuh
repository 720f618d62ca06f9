/* before_cub.cuh - goes ahead of each of CUB's headers. In CUDA 12.8, block_load.cuh pulls in
 * Thrust's host code if another of them came first. */
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 8
#include <cub/block/block_load.cuh>
#endif
