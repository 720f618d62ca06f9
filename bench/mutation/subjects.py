"""The kernels that are mutated, each at a fixed configuration, and the sizes they are tried at."""

from __future__ import annotations

from typing import NamedTuple


class Sizes(NamedTuple):
    tuned: str
    small: str  # round like the tuned size, so that it takes the same paths, but fit for racecheck
    others: str

    def all(self) -> list[str]:
        return [self.tuned, self.small, *self.others.split()]


class Subject(NamedTuple):
    spec: str  # its path in the repository
    settings: str  # NAME=VALUE for each tunable, and for the variant if there are any
    sizes: Sizes
    sources: str  # the files to mutate, relative to the spec
    type: str = ""  # the spec's option of that name, where it is not the first
    racecheck: bool = True  # false with no shared memory, and for wgmma, as in the GPU tests

    @property
    def kernel(self) -> str:
        return self.spec.rpartition("/")[2].removesuffix(".lua")

    @property
    def config(self) -> dict[str, str]:
        pairs = (setting.split("=") for setting in self.settings.split())
        return {name: value for name, value in pairs}


def example(name: str) -> str:
    return f"examples/kernels/{name}/{name}.lua"


def builtin(name: str) -> str:
    return f"kernels_src/{name}/{name}.lua"


VECTOR = Sizes("1048576", "16384", "1 37 5001 100003 786436 3000017")
SPARSE = Sizes("16384", "1024", "1 37 1000 5001 40003")
MATRIX = Sizes("512x512", "128x128", "1x1 3x5 67x131 250x132 64x1024 1000x37 1027x771")
ROWS = Sizes("256x1024", "8x1024", "1x1 3x5 67x131 250x132 1000x37 301x3001")
ROWS_OF_QUADS = Sizes("256x1024", "8x1024", "1x4 3x20 67x132 250x516 1000x36 301x3004")
AWKWARD_PRODUCTS = "1x1x1 3x5x7 67x75x531 200x136x72 128x384x64 33x258x1030"
SMALL_PRODUCT = Sizes("256x256x256", "64x64x64", f"{AWKWARD_PRODUCTS} 390x300x333")
PRODUCT = Sizes("512x512x512", "128x128x128", f"{AWKWARD_PRODUCTS} 700x650x580")

ELEMENT = "../common/element.cuh"
MMA = "mma.cu mma/product.cuh mma/ptx.cuh mma/store.cuh mma/tiles.cuh"
MMA += " pad_rows.cu pad_rows.cuh stored.cuh"

SUBJECTS = {
    "convolution": Subject(
        example("convolution"), "BX=32 BY=8 ROWS=2 COLUMNS=2 STAGE=true", MATRIX, "convolution.cu"
    ),
    "histogram-direct": Subject(
        example("histogram"), "variant=direct BLOCK=256", VECTOR, "direct.cu", racecheck=False
    ),
    "histogram-private": Subject(
        example("histogram"),
        "variant=private BLOCK=256 WIDTH=4 COPIES=4 BLOCKS_PER_SM=2",
        VECTOR,
        "private.cu",
    ),
    "softmax-kept": Subject(
        example("softmax"), "THREADS=128 ROWS=2 WIDTH=4 KEEP=true", ROWS_OF_QUADS, "softmax.cu"
    ),
    "softmax-plain": Subject(
        example("softmax"), "THREADS=256 ROWS=1 WIDTH=1 KEEP=false", ROWS, "softmax.cu"
    ),
    "spmv": Subject(
        example("spmv"), "BLOCK=256 LANES=8 UNROLL=2 LOAD=__ldg", SPARSE, "spmv.cu", racecheck=False
    ),
    "vector_add": Subject(
        builtin("vector_add"),
        "BX=256 BY=1 WIDTH=4 LOADS=2",
        VECTOR,
        f"vector_add.cu {ELEMENT}",
        racecheck=False,
    ),
    "matrix_add": Subject(
        builtin("matrix_add"),
        "BX=32 BY=8 WIDTH=4 ROWS=2",
        MATRIX,
        f"matrix_add.cu {ELEMENT} ../common/grid.cuh",
        racecheck=False,
    ),
    "transpose": Subject(
        builtin("transpose"),
        "TILE_ROWS=32 TILE_COLS=64 THREADS=256 WIDTH=4 ROWS_ALONG_X=0",
        MATRIX,
        "transpose.cu",
    ),
    "reduce": Subject(
        builtin("reduce"),
        "variant=two_step THREADS=256 WIDTH=4 LOADS=2 MAX_BLOCKS=256",
        VECTOR,
        f"reduce.cu {ELEMENT}",
    ),
    "matmul-tiled": Subject(
        builtin("matmul"), "variant=tiled BX=16 BY=16 BK=32", SMALL_PRODUCT, "tiled.cu"
    ),
    "matmul-transposed": Subject(
        builtin("matmul"),
        "variant=transposed BX=8 BY=16 WIDTH=4",
        SMALL_PRODUCT,
        "transposed.cu transpose_b.cuh",
    ),
    "matmul-register": Subject(
        builtin("matmul"),
        "variant=register BM=64 BN=64 BK=16 TM=8 TN=4 LANES_N=8 REGISTERS=256",
        PRODUCT,
        "register.cu patch.cuh",
    ),
    "matmul-pipelined": Subject(
        builtin("matmul"),
        "variant=pipelined BM=64 BN=64 BK=16 TM=8 TN=8 STAGES=3 SLICES=2 FILL=1",
        PRODUCT,
        "pipelined.cu patch.cuh shares.cuh add_parts.cu async_copy.cuh tile_order.cuh",
    ),
    "matmul-mma-bf16": Subject(
        builtin("matmul"),
        "variant=mma BM=64 BN=64 BK=32 WM=32 WN=32 WARPS_K=1 STAGES=3 FILL=1",
        PRODUCT,
        f"{MMA} add_splits.cu",
        type="bf16",
    ),
    "matmul-mma-f32x3": Subject(
        builtin("matmul"),
        "variant=mma BM=64 BN=64 BK=32 WM=32 WN=32 WARPS_K=2 STAGES=3 FILL=1",
        PRODUCT,
        MMA,
        type="f32x3",
    ),
    # The producer's side is left alone, since nearly every change to it is a deadlock.
    "matmul-wgmma": Subject(
        builtin("matmul"),
        "variant=wgmma BM=64 BN=64 WHOLE_TILE=1 CLUSTER_M=1 CLUSTER_N=1 FILL=1",
        PRODUCT,
        "wgmma.cu hopper/store.cuh hopper/store_rows.cuh",
        type="f16",
        racecheck=False,
    ),
}
