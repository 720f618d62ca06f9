/* tiles.cuh - how mma.cu shares out a block's work, and brings tiles into shared memory. */
#ifndef MATMUL_MMA_TILES_CUH
#define MATMUL_MMA_TILES_CUH

#include "../async_copy.cuh"
#include "../pad_rows.cuh"
#include "../tile_order.cuh"

/* One product spans a slice of K. A warp's tile of C is made of patches of 16 x 16. */
constexpr int BYTES = sizeof(stored), SLICE = 2 * CHUNK, SLICES = BK / WARPS_K / SLICE;
constexpr int PATCH = 16, PATCHES_M = WM / PATCH, PATCHES_N = WN / PATCH;
constexpr int WARPS_M = BM / WM, WARPS_N = BN / WN, THREADS = 32 * WARPS_M * WARPS_N * WARPS_K;

/* The warps' patches alternate down the block's tile, so that patch i of every warp is in band i.
 */
constexpr int BAND = WARPS_M * PATCH;

static_assert(BM % WM == 0 && BN % WN == 0, "warps must cover the block tile exactly");
static_assert(SLICES >= 2 && SLICES % 2 == 0, "two sets of fragments take turns within a step");

extern __shared__ pack<4> shared_memory[];

__device__ __forceinline__ char *shared_at(int bytes)
{
    return reinterpret_cast<char *>(shared_memory) + bytes;
}

/* Where a warp starts in the block's BM x BN x BK, and a thread's place in its warp. */
struct seat {
    int row, col, group, lane;
};

__device__ __forceinline__ seat own_seat()
{
    const int warp = threadIdx.x % THREADS / 32;
    return {warp / WARPS_N % WARPS_M * PATCH, warp % WARPS_N * WN, warp / (WARPS_M * WARPS_N),
            (int)(threadIdx.x % 32)};
}

/* What is left of a matrix from a thread's next chunk on. */
struct cursor {
    const stored *next;
    unsigned pitch;
    int rows, cols;
};

/* A row-major tile in shared memory, all of whose sides are powers of two. Rows are read `Grain`
 * bytes at a time, several at once, so each row swaps its grains about to reach other banks. */
template <int Rows, int Cols, int Grain> struct tile {
    static constexpr int ROW_BYTES = Cols * BYTES, SIZE = Rows * ROW_BYTES, BANK_BYTES = 128;
    static constexpr int SPAN = ROW_BYTES < BANK_BYTES ? ROW_BYTES : BANK_BYTES;
    static constexpr int ACROSS = Cols / CHUNK, ROWS_APART = THREADS / ACROSS;
    static constexpr int COPIES = Rows / ROWS_APART;
    static_assert(COPIES * THREADS == Rows * ACROSS, "the threads must share each tile evenly");

    static __device__ __forceinline__ int byte_of(unsigned row, unsigned col)
    {
        return (row * ROW_BYTES + col * BYTES) ^ (row / (BANK_BYTES / SPAN) * Grain % SPAN);
    }

    /* The address that lies `rows` and `cols` on from a byte_of. They are constants that share no
     * bit with its row and column, so most of the way can be the constant in an instruction. */
    static __device__ __forceinline__ char *address(char *tile, int from, int rows, int cols)
    {
        const int by = byte_of(rows, cols);
        return tile + (from ^ (by % BANK_BYTES)) + by / BANK_BYTES * BANK_BYTES;
    }

    static __device__ __forceinline__ place first_chunk()
    {
        return {(int)(threadIdx.x % THREADS / ACROSS), (int)(threadIdx.x % ACROSS * CHUNK)};
    }

    /* For the tile at `corner` of a matrix whose wanted part ends at `end`. */
    static __device__ __forceinline__ cursor start(const stored *matrix, unsigned pitch,
                                                   place corner, place end)
    {
        const place own = first_chunk();
        return {matrix + (offset)(unsigned)(corner.row + own.row) * pitch +
                    (unsigned)(corner.col + own.col),
                pitch, end.row - corner.row - own.row, end.col - corner.col - own.col};
    }

    /* Starts share `part` of `parts` of this thread's copies. Beyond the matrix they give zeros. */
    static __device__ __forceinline__ void fetch(char *to, const cursor &from, int part, int parts)
    {
        const int first = byte_of(first_chunk().row, first_chunk().col);
        const int rows = from.cols > 0 ? from.rows : 0;
#pragma unroll
        for (int i = 0; i < COPIES; i++)
            if (i * parts / COPIES == part)
                copy_async<CHUNK_BYTES>(address(to, first, i * ROWS_APART, 0),
                                        from.next + (offset)from.pitch * (i * ROWS_APART),
                                        i * ROWS_APART < rows ? CHUNK_BYTES : 0);
    }
};

/* A stage holds a tile of A and then one of B. */
typedef tile<BM, BK, 16> a_tile;
#if B_NK
typedef tile<BN, BK, 16> b_tile;
#else
typedef tile<BK, BN, BYTES == 2 ? 16 : 32> b_tile;
#endif
constexpr int STAGE_BYTES = a_tile::SIZE + b_tile::SIZE;

struct feed {
    cursor a, b;
};

/* Starts share `part` of `parts` of the copies into the stage that begins at byte `stage`. The last
 * share closes their group, and moves on along K. */
__device__ __forceinline__ void fill_stage(int stage, feed &from, int part = 0, int parts = 1)
{
    a_tile::fetch(shared_at(stage), from.a, part, parts);
    b_tile::fetch(shared_at(stage + a_tile::SIZE), from.b, part, parts);
    if (part < parts - 1)
        return;
    end_copy_group();
    from.a.next += BK;
    from.a.cols -= BK;
    from.b.next += B_NK ? BK : (offset)from.b.pitch * BK;
    (B_NK ? from.b.cols : from.b.rows) -= BK;
}

#endif
