/* must.h - calls that a GPU test needs to succeed. Include it after cmocka.h. */
#ifndef GPU_MUST_H
#define GPU_MUST_H

#define MUST(call)                                                                                 \
    do {                                                                                           \
        tune_error err;                                                                            \
        if ((call) != TUNE_OK)                                                                     \
            fail_msg("%s", err.message);                                                           \
    } while (0)
#define MUST_CUDA(call) assert_int_equal((call), cudaSuccess)

#endif
