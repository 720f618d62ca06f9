/* worker.h - the process that owns the GPU. */
#ifndef GPU_WORKER_H
#define GPU_WORKER_H

/* Serves protocol.h until the coordinator is gone or CUDA fails. Returns the exit status. */
int gpu_worker_main(void);

/* The process that runs under compute-sanitizer: see sanitizer.h. Returns the exit status. */
int sanitized_worker_main(const char *request_path);

#endif
