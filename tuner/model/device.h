/* device.h - a GPU model and its limits, as plain data. */
#ifndef MODEL_DEVICE_H
#define MODEL_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

/* Limits that every architecture CUDA supports has in common. */
enum {
    DEVICE_MAX_THREADS = 1024,
    DEVICE_MAX_BLOCK_Z = 64,
    DEVICE_MAX_GRID_X = INT32_MAX,
    DEVICE_MAX_GRID_YZ = 65535,
    DEVICE_REGISTERS = 65536,
    DEVICE_WARP = 32,
};

/* A GPU model is known by name, architecture and SM count, so a MIG slice is a model of its own. */
typedef struct {
    char name[256];
    int arch;       /* compute capability as 10 * major + minor; 0 if unknown */
    int sms;        /* 0 if unknown, like the sizes below */
    int max_shared; /* bytes per block, with the opt-in */
    int64_t l2_bytes, memory_bytes;
} device;

/* A device that is not present, with the limits that its architecture implies. */
device device_named(const char *name, int arch);

bool device_equal(const device *a, const device *b);          /* the same model */
bool device_has_same_facts(const device *a, const device *b); /* all that a spec can see */

/* The SM count, or a typical one for the architecture where it is unknown. */
int device_sms(const device *d);

int arch_sm_threads(int arch); /* how many can be resident on one SM */

/* How unlike two architectures' SMs are in shared memory and threads, which decide what tiles suit
 * them. Their numbers only break ties: 8.9 is more like 12.0 than like 9.0. */
double arch_distance(int a, int b);

/* Reads "sm_90", "sm_90a", "sm_120f", "90" or "9.0". The letter is ignored. */
bool arch_parse(const char *text, int *arch);

typedef struct {
    char text[16];
} arch_text;
arch_text arch_format(int arch); /* "sm_90", or "" if unknown */

/* What kernels are compiled for: from sm_90 on "sm_90a" and so on, which have all of the
 * architecture's features, and run on no other. */
arch_text arch_target(int arch);

#endif
