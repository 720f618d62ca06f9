/* target.h - what NVRTC is asked to compile for, given a GPU's architecture. */
#ifndef COMPILE_TARGET_H
#define COMPILE_TARGET_H

#include <stdbool.h>

typedef struct {
    int arch;      /* 0 if the GPU is older than all that NVRTC knows */
    bool is_ptx;   /* the GPU cannot run that CUBIN, so its driver gets the PTX to compile */
    char name[24]; /* such as "sm_90a" */
} target;

/* `known` lists NVRTC's architectures. A GPU that is not among them gets a CUBIN for the first of
 * its major version, or else PTX for the newest before it. */
target target_for(int arch, const int *known, int count);

#endif
