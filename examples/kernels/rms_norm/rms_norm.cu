/* rms_norm.cu - a PyTorch extension: the RMS norm of each row, from bf16 to FP8.
 * torch.utils.cpp_extension builds this file, and tune reads it as it is, without PyTorch.
 *   Threads  threads a row     more: a long row is done sooner, a short one leaves them idle
 *   Width    elements a load   more: fewer instructions; it must divide the row's length
 * Launch: a block of Threads for each row. */
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

template <typename T, int Width> struct alignas(sizeof(T) * Width) pack {
    T at[Width];
};

/* Gives every thread of the block the sum. */
template <int Threads> __device__ float block_sum(float value)
{
    __shared__ float of_warp[Threads / 32];
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0;
    for (int warp = 0; warp < Threads / 32; warp++)
        sum += of_warp[warp];
    return sum;
}

template <int Threads, int Width>
__global__ void
rms_norm_kernel(c10::Float8_e4m3fn *__restrict__ y, const c10::BFloat16 *__restrict__ x,
                const c10::BFloat16 *__restrict__ weight, float scale, float epsilon, int cols)
{
    using wide = pack<c10::BFloat16, Width>;
    using narrow = pack<c10::Float8_e4m3fn, Width>;
    const wide *row = reinterpret_cast<const wide *>(x + (size_t)blockIdx.x * cols);
    narrow *out = reinterpret_cast<narrow *>(y + (size_t)blockIdx.x * cols);

    float squares = 0;
    for (int i = threadIdx.x; i < cols / Width; i += Threads) {
        const wide values = row[i];
        for (int k = 0; k < Width; k++)
            squares += float(values.at[k]) * float(values.at[k]);
    }
    const float factor = rsqrtf(block_sum<Threads>(squares) / cols + epsilon) / scale;

    for (int i = threadIdx.x; i < cols / Width; i += Threads) {
        const wide values = row[i], weights = reinterpret_cast<const wide *>(weight)[i];
        narrow results;
        for (int k = 0; k < Width; k++) {
            const float result = float(values.at[k]) * factor * float(weights.at[k]);
            /* PyTorch's conversion overflows to NaN, so the result is clamped first. */
            results.at[k] = c10::Float8_e4m3fn(fmaxf(-448.0f, fminf(result, 448.0f)));
        }
        out[i] = results;
    }
}

/* The result times `scale` is the norm. */
torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight, double scale, double epsilon)
{
    TORCH_CHECK(x.is_cuda() && x.dim() == 2 && x.is_contiguous(), "x must be a dense CUDA matrix");
    TORCH_CHECK(weight.device() == x.device() && weight.is_contiguous() &&
                    weight.numel() == x.size(1),
                "weight must have an element for each column");
    const c10::cuda::CUDAGuard guard(x.device());
    torch::Tensor y = torch::empty_like(x, x.options().dtype(torch::kFloat8_e4m3fn));
    if (x.numel() == 0)
        return y;
    rms_norm_kernel<256, 1><<<x.size(0), 256, 0, at::cuda::getCurrentCUDAStream()>>>(
        y.data_ptr<c10::Float8_e4m3fn>(), x.data_ptr<c10::BFloat16>(),
        weight.data_ptr<c10::BFloat16>(), scale, epsilon, x.size(1));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)
{
    m.def("rms_norm", &rms_norm, "RMS norm of each row, quantised to FP8");
}
