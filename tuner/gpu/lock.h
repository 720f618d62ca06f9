/* lock.h - a lock on a GPU that all tune processes of a machine share, so that none times the
 * others' work. */
#ifndef GPU_LOCK_H
#define GPU_LOCK_H

#include <stdbool.h>

/* Returns the lock file's descriptor, or -1 if it cannot be opened. The other calls then do
 * nothing, and gpu_probe still notices a shared GPU. */
int gpu_lock_open(const char *uuid);

/* Waits with no limit, and calls `still_waiting` every second. Returns the seconds waited. */
double gpu_lock_acquire(int lock, void (*still_waiting)(void));
void gpu_lock_release(int lock);

/* A worker keeps its buffers between turns. These say so, and ask whether another process does. */
void gpu_lock_mark_memory(int lock, bool is_held);
bool gpu_lock_others_hold_memory(int lock);

#endif
