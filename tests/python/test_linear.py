"""The built-in matmul as a linear layer."""

import tune_cuda
from python.case import PackageTest
from python.fakes import Tensor, aligned

M, N, K = 8, 24, 40


def halves(*shape):
    return Tensor(aligned(shape, "f2"))


class Linear(PackageTest):
    def test_the_shapes_follow_the_options(self):
        linear = tune_cuda.load("matmul:type=f16,layout=nk,bias=true")
        linear.tune(sizes=(M, N, K), budget=1)
        x, weight, bias, y = halves(M, K), halves(N, K), halves(N), halves(M, N)
        self.assertEqual(self.launch(linear, x, weight, bias, y)["stream"], 0)
        self.refuses(ValueError, "must have the shape", linear, x, halves(K, N), bias, y)
        self.refuses(
            ValueError, "'bias' must have the shape (24,)", linear, x, weight, halves(M), y
        )
        self.refuses(TypeError, "is missing 'bias'", linear, x, weight, c=y)

    def test_bf16_refuses_other_types(self):
        linear = tune_cuda.load("matmul:type=bf16,layout=nk,bias=true")
        arrays = halves(M, K), halves(N, K), halves(N), halves(M, N)
        self.refuses(TypeError, "must be of type bf16, not f16", linear, *arrays)
