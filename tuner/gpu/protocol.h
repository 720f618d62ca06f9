/* protocol.h - the messages between the coordinator and the GPU worker. */
#ifndef GPU_PROTOCOL_H
#define GPU_PROTOCOL_H

#include "gpu/request.h"

#define GPU_WORKER "gpu"

/* Takes a file with a request, and prints SANITIZED_ALL once it has launched every entrant. */
#define SANITIZED_WORKER "sanitized"
#define SANITIZED_ALL "tune: all were launched"

enum {
    GPU_HELLO,          /* from the worker, when it starts: gpu_hello */
    GPU_CREATE_CONTEXT, /* to it: gpu_address; it creates the CUDA context */
    GPU_OPEN,           /* to it: gpu_address, then the support program */
    GPU_READY,          /* from it: the GPU is open */
    GPU_RACE,           /* to it: a race_input, with each program packed, up to the last entrant */
    GPU_RESULT,         /* from it: race_result, then an outcome for each entrant */
    GPU_FAULT,          /* from it: a CUDA error's text; then it exits */
    GPU_WATCHDOG,       /* from it: likewise, where a display's watchdog ended a launch */
};

typedef struct {
    tune_error error;
    gpu_list gpus;
} gpu_hello;

/* When a GPU fails, later processes number the others anew, so the UUID outranks the index. */
typedef struct {
    int index;
    char uuid[40];
} gpu_address;

#endif
