/* A PyTorch extension, with what such files commonly have. */
#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <pybind11/stl.h>
#include <torch/extension.h>
#include <torch/library.h>

#define CHECK_CUDA(x) TORCH_CHECK(x.is_cuda(), #x " must be on the GPU")

using namespace torch::indexing;
using namespace at;
using torch::Tensor;
namespace py = pybind11;
namespace F = torch::nn::functional;

template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
static_assert(sizeof(at::Half) == 2 && alignof(torch::BFloat16) == 2 &&
              sizeof(at::Float8_e5m2) == 1);
static_assert(same<decltype(Half() * 2), c10::Half> && same<decltype(Half() * 2.f), float>);
static_assert(same<decltype(2.0 + BFloat16()), double> && same<acc_type<Half, true>, float>);
static_assert(std::numeric_limits<c10::Half>::epsilon().x == 0x1400);
static_assert(std::numeric_limits<c10::BFloat16>::lowest().x == 0xff7f);
static_assert(std::numeric_limits<c10::Float8_e4m3fn>::epsilon().x == 0x20);
static_assert(std::numeric_limits<c10::Float8_e5m2>::infinity().x == 0x7c);
static_assert(sizeof(torch::PackedTensorAccessor32<float, 2>) == 24);
static_assert(!same<c10::Float8_e4m3fn, c10::Float8_e4m3fnuz>);

template <typename scalar_t> C10_DEVICE void use(scalar_t *x)
{
    using acc_t = at::opmath_type<scalar_t>;
    scalar_t a = __ldg(x), b = 0, c = 1.5;
    acc_t sum = static_cast<acc_t>(a) * b + std::exp(a) + expf(b) + fmaxf(a, 0.f);
    sum += c;
    a += b * c - 1;
    b /= 2.f;
    if (a < b || a >= 0 || 0.5 != c || a == std::numeric_limits<scalar_t>::max())
        a = std::max(-a, scalar_t(sum));
    x[int(c)] = static_cast<scalar_t>(a / (1.0 + b));
}

extern "C" __global__ void C10_LAUNCH_BOUNDS_1(256)
    go(at::Half *h, c10::BFloat16 *b, c10::Float8_e4m3fn *q, at::Float8_e5m2 *r,
       torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> m)
{
    use(h), use(b), use(q), use(r), use(m.data());
    const __half native = h[0];
    h[1] = __hadd(native, h[2]);
    h[2] = __half2float(h[3]) + __half2float(static_cast<__half>(h[4]));
    b[1] = __float2bfloat16(q[0]);
    q[1] = static_cast<float>(h[0]);
    gpuAtomicAdd(h, 1.f), gpuAtomicAdd(b, b[1]), gpuAtomicAdd(&m[0][1], 1);
    CUDA_KERNEL_ASSERT(m.size(0) > 0);
    m[blockIdx.x][threadIdx.x] = m[0].size(0);
}

struct Workspace {
    torch::Tensor scratch;
};

std::vector<Tensor> run(const at::Tensor &x, c10::optional<Tensor> bias, Workspace &w)
{
    CHECK_CUDA(x);
    const at::cuda::OptionalCUDAGuard guard(device_of(x));
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(
        x.scalar_type(), "run",
        ([&] { go<<<1, 256, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<scalar_t>()); }));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return {x};
}

class Run : public torch::autograd::Function<Run>
{
  public:
    static Tensor forward(torch::autograd::AutogradContext *context, Tensor x)
    {
        return x;
    }
};

TORCH_LIBRARY(ops, m)
{
    m.def("run(Tensor x) -> Tensor[]");
}

TORCH_LIBRARY_IMPL(ops, CUDA, m)
{
    m.impl("run", &run);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)
{
    py::class_<Workspace>(m, "Workspace");
    m.def("run", &run, py::arg("x"));
}
