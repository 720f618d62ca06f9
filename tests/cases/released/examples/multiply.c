/* Multiplies two matrices with the tuned kernel, checks the result against a plain loop, and
 * prints both times. Needs a database in which matmul is tuned, for any GPU and any size. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <tune_cuda.h>

enum { M = 700, N = 500, K = 300, REPEATS = 100 };

static float a[M][K], b[K][N], on_gpu[M][N], on_cpu[M][N];

static double seconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int cuda_failed(cudaError_t error)
{
    if (error != cudaSuccess)
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return error != cudaSuccess;
}

static int tune_failed(tune_status status, const tune_error *err)
{
    if (status != TUNE_OK)
        fprintf(stderr, "%s\n", err->message);
    return status != TUNE_OK;
}

/* Returns the seconds that one product takes, or 0 if something failed. */
static double multiply_on_gpu(tune_cuda *cuda, void *buffers[3])
{
    const int64_t size[] = {M, N, K};
    tune_error err;
    /* Preparing is optional. It keeps loading, and any compile, out of the first launch. */
    if (tune_failed(tune_cuda_prepare(cuda, "matmul", size, 3, &err), &err) ||
        cuda_failed(cudaMalloc(&buffers[0], sizeof a)) ||
        cuda_failed(cudaMalloc(&buffers[1], sizeof b)) ||
        cuda_failed(cudaMalloc(&buffers[2], sizeof on_gpu)) ||
        cuda_failed(cudaMemcpy(buffers[0], a, sizeof a, cudaMemcpyHostToDevice)) ||
        cuda_failed(cudaMemcpy(buffers[1], b, sizeof b, cudaMemcpyHostToDevice)))
        return 0;
    const double start = seconds();
    for (int i = 0; i < REPEATS; i++)
        if (tune_failed(tune_cuda_launch(cuda, "matmul", size, 3, buffers, 3, NULL, &err), &err))
            return 0;
    if (cuda_failed(cudaDeviceSynchronize()))
        return 0;
    const double each = (seconds() - start) / REPEATS;
    return cuda_failed(cudaMemcpy(on_gpu, buffers[2], sizeof on_gpu, cudaMemcpyDeviceToHost))
               ? 0
               : each;
}

static double multiply_on_cpu(void)
{
    const double start = seconds();
    for (int i = 0; i < M; i++)
        for (int k = 0; k < K; k++)
            for (int j = 0; j < N; j++)
                on_cpu[i][j] += a[i][k] * b[k][j];
    return seconds() - start;
}

int main(void)
{
    for (int k = 0; k < K; k++) {
        for (int i = 0; i < M; i++)
            a[i][k] = sinf((float)(i * K + k));
        for (int j = 0; j < N; j++)
            b[k][j] = cosf((float)(k * k + j));
    }
    tune_db *db = NULL;
    tune_cuda *cuda = NULL;
    tune_error err;
    void *buffers[3] = {NULL};
    double gpu_s = 0;
    if (!tune_failed(tune_open(NULL, 0, &db, &err), &err) &&
        !tune_failed(tune_cuda_open(db, &cuda, &err), &err))
        gpu_s = multiply_on_gpu(cuda, buffers);
    for (int i = 0; i < 3; i++)
        if (buffers[i] && cuda_failed(cudaFree(buffers[i])))
            gpu_s = 0;
    tune_cuda_close(cuda);
    tune_close(db);
    if (gpu_s == 0)
        return 1;

    const double cpu_s = multiply_on_cpu();
    int wrong = 0;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            wrong += !(fabsf(on_gpu[i][j] - on_cpu[i][j]) <= 1e-3F);
    printf("%dx%dx%d: GPU %.1f us, CPU %.0f us, %d elements differ\n", M, N, K, 1e6 * gpu_s,
           1e6 * cpu_s, wrong);
    return wrong != 0;
}
