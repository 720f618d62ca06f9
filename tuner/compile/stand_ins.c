#include "compile/stand_ins.h"

#include "base/embedded.h"
#include "cxx/span.h"

#include <string.h>

#define FOLDER "tuner/compile/stand_ins/"

static const struct {
    const char *file;
    stand_in_weight weight;
    const char *headers; /* a name that ends in "/" stands for all in that folder */
} stand_ins[] = {
    {"basics.cuh", STAND_IN_LIGHT,
     "assert.h float.h inttypes.h limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h "
     "string.h cassert cfloat cinttypes climits cmath cstddef cstdint cstdio cstdlib cstring "
     "algorithm initializer_list new "
     /* The rest serve host code only, but on the host they bring in the names above. */
     "ctype.h errno.h fcntl.h getopt.h malloc.h memory.h omp.h pthread.h signal.h stdarg.h "
     "strings.h time.h unistd.h sys/mman.h sys/resource.h sys/stat.h sys/time.h sys/types.h "
     "atomic bitset cctype cerrno chrono condition_variable csignal cstdarg ctime deque exception "
     "filesystem fstream future iomanip ios iosfwd iostream istream iterator list map "
     "memory mutex numeric optional ostream queue random regex set sstream stack stdexcept string "
     "string_view thread typeinfo unordered_map unordered_set variant vector "
     "any bit cfenv charconv clocale codecvt compare concepts cwchar execution format forward_list "
     "locale numbers ranges ratio shared_mutex source_location span streambuf system_error "
     "valarray "
     "bits/stdc++.h dirent.h dlfcn.h fenv.h libgen.h locale.h sched.h sys/times.h sys/wait.h "
     "wchar.h conio.h mpi.h helper_image.h helper_string.h helper_timer.h "
     "cuda_profiler_api.h cudnn.h nvToolsExt.h nvtx3/nvToolsExt.h nvtx3/nvtx3.hpp nvml.h "
     "helper_cuda.h helper_functions.h Python.h"},
    {"cublas.cuh", STAND_IN_LIGHT, "cublas.h cublasLt.h cublas_v2.h cusolverDn.h cusparse.h"},
    {"cufft.cuh", STAND_IN_LIGHT, "cufft.h"},
    {"curand.cuh", STAND_IN_LIGHT, "curand.h"},
    {"thrust.cuh", STAND_IN_LIGHT,
     "thrust/binary_search.h thrust/copy.h thrust/count.h thrust/device_ptr.h "
     "thrust/device_vector.h thrust/execution_policy.h thrust/extrema.h thrust/fill.h "
     "thrust/for_each.h thrust/generate.h thrust/host_vector.h thrust/inner_product.h "
     "thrust/reduce.h thrust/remove.h thrust/scan.h thrust/sequence.h thrust/sort.h "
     "thrust/transform.h thrust/transform_reduce.h thrust/unique.h"},
    {"limits.cuh", STAND_IN_HEAVY, "limits"},
    {"type_traits.cuh", STAND_IN_HEAVY, "type_traits"},
    {"utility.cuh", STAND_IN_HEAVY, "utility"},
    {"array.cuh", STAND_IN_HEAVY, "array"},
    {"tuple.cuh", STAND_IN_HEAVY, "tuple"},
    {"complex.cuh", STAND_IN_HEAVY, "complex"},
    {"functional.cuh", STAND_IN_HEAVY, "functional"},
    {"thrust_complex.cuh", STAND_IN_HEAVY, "thrust/complex.h"},
    {"torch.cuh", STAND_IN_HEAVY, "ATen/ THC/ c10/ pybind11/ torch/"},
    {"cub.cuh", STAND_IN_HEAVY,
     "cub/cub.cuh cub/device/device_histogram.cuh cub/device/device_radix_sort.cuh "
     "cub/device/device_reduce.cuh cub/device/device_scan.cuh cub/device/device_select.cuh"},
};

/* The row for the header or for its outermost folder; -1 if there is none. */
static int find_row(const token *header)
{
    const char *slash = memchr(header->text, '/', header->length);
    const token folder = {.text = header->text,
                          .length = slash ? (size_t)(slash + 1 - header->text) : 0};
    for (int i = 0; i < (int)COUNT(stand_ins); i++)
        if (token_among(header, stand_ins[i].headers) ||
            (slash && token_among(&folder, stand_ins[i].headers)))
            return i;
    return -1;
}

void stand_ins_list(const buffer *included, buffer *headers)
{
    for (const embedded_file *f = embedded_files; f->path; f++)
        if (strncmp(f->path, FOLDER, strlen(FOLDER)) == 0)
            buffer_printf(headers, "tune/%s%c%s%c", f->path + strlen(FOLDER), 0, f->text, 0);
    for (size_t i = 0; i < COUNT(stand_ins); i++)
        for (const char *name = stand_ins[i].headers; *name; name += strspn(name, " ")) {
            const int length = (int)strcspn(name, " ");
            buffer_printf(headers, "%.*s%c#include <tune/%s>\n%c", length, name, 0,
                          stand_ins[i].file, 0);
            name += length;
        }
    FOR_EACH_ITEM (name, included) {
        const token header = token_of(name);
        const int row = find_row(&header);
        if (row >= 0 && !token_among(&header, stand_ins[row].headers))
            buffer_printf(headers, "%s%c#include <tune/%s>\n%c", name, 0, stand_ins[row].file, 0);
    }
}

stand_in_weight stand_in_for(const token *header)
{
    const int row = find_row(header);
    return row < 0 ? STAND_IN_NONE : stand_ins[row].weight;
}

bool stand_ins_declare(const token *name)
{
    SCOPED(buffer) tokens = {0};
    return tokens_split(embedded_text(FOLDER "basics.cuh"), &tokens, NULL) == TUNE_OK &&
           span_has(span_of_tokens(&tokens), name);
}
