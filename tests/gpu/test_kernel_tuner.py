"""tune_cuda.kernel_tuner on a GPU: what is compared, what is read back, and the variables."""

import importlib

from gpu import test_python
from gpu.test_python import needs

# It adds to its output. MODE 1 is wrong, and MODE 2 writes past the end.
AXPY = """
__global__ void axpy(float *y, const float *x, float a, int n) {
    const int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n + (MODE == 2)) y[i] += MODE == 1 ? 1 : a * x[i % n];
}
"""
COUNT = """
__global__ void count(int *seen, int n) {
    const int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n - SKIPS) atomicAdd(&seen[blockIdx.x], 1);
}
"""
VARIABLES = """
__constant__ float gains[8];
texture<float, 2> image;
__global__ void fetch(float *out) {
    extern __shared__ float row[];
    row[threadIdx.x] = gains[blockIdx.x] * tex2D(image, threadIdx.x + 0.5f, blockIdx.x + 0.5f);
    __syncthreads();
    out[blockIdx.x * 6 + threadIdx.x] = row[5 - threadIdx.x];
}
"""
OBJECT = """
__global__ void fetch(float *out, cudaTextureObject_t image) {
    out[blockIdx.x * 6 + threadIdx.x] = tex2D<float>(image, threadIdx.x + 0.5f, blockIdx.x + 0.5f);
}
"""


@needs("numpy")
class Scripts(test_python.PythonTest):
    def setUp(self):
        super().setUp()
        self.np = importlib.import_module("numpy")
        self.tuner = importlib.import_module("tune_cuda.kernel_tuner")
        self.texels = self.np.arange(15, dtype="f").reshape(3, 5)

    def valid(self, name, *args, **keywords):
        with self.assertWarns(self.package.TuneWarning):
            rows, _ = self.tuner.tune_kernel(*args, quiet=True, **keywords)
        return [row[name] for row in rows if "time" in row]

    def test_an_answer_is_compared_and_without_one_only_the_bounds_count(self):
        np = self.np
        x, y = np.random.default_rng(1).random((2, 1000), "f")
        params = {"block_size_x": [128], "MODE": [2, 1, 0]}
        call = ("MODE", "axpy", AXPY, 1000, [y, x, np.float32(2), np.int32(1000)], params)
        self.assertEqual(self.valid(*call, answer=[y + 2 * x, None, None, None]), [0])
        self.assertEqual(self.valid(*call), [1, 0])

    def test_verify_sees_one_launch(self):
        arguments = [self.np.zeros(32, "i"), self.np.int32(1000)]
        valid = self.valid(
            "SKIPS", "count", COUNT, 1000, arguments, {"block_size_x": [32, 256], "SKIPS": [0, 1]},
            answer=[1000, None], verify=lambda answer, outputs: outputs[0].sum() == answer[0],
        )  # fmt: skip
        self.assertEqual(valid, [0, 0])

    def test_constant_shared_and_texture_arguments(self):
        np = self.np
        gains = np.array([1, 2, 3], "f")
        (out,) = self.tuner.run_kernel(
            "fetch", VARIABLES, 18, [np.ones((3, 6), "f")], {"block_size_x": 6},
            cmem_args={"gains": gains}, smem_args={"size": 24},
            texmem_args={"image": {"array": self.texels, "address_mode": "border"}},
        )  # fmt: skip
        right = gains[:, None] * np.pad(self.texels, ((0, 0), (0, 1)))
        np.testing.assert_array_equal(out, right[:, ::-1])

    @needs("cupy")
    def test_cupys_arrays_and_texture_objects(self):
        cupy = importlib.import_module("cupy")
        texture, runtime = cupy.cuda.texture, cupy.cuda.runtime
        channel = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
        array = texture.CUDAarray(channel, 5, 3)
        array.copy_from(self.texels)
        image = texture.TextureObject(
            texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array),
            texture.TextureDescriptor([runtime.cudaAddressModeClamp] * 2),
        )
        arguments = [cupy.zeros((3, 6), "f"), self.np.uint64(image.ptr)]
        out, _ = self.tuner.run_kernel("fetch", OBJECT, 18, arguments, {"block_size_x": 6})
        right = self.np.pad(self.texels, ((0, 0), (0, 1)), "edge")
        self.np.testing.assert_array_equal(out.get(), right)
