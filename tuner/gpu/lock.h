/* lock.h - a lock on a GPU that all tune processes of a machine share, so that none times the
 * others' work. */
#ifndef GPU_LOCK_H
#define GPU_LOCK_H

/* Returns the lock file's descriptor, or -1 if it cannot be opened. The other two then do nothing,
 * and gpu_probe still notices a shared GPU. */
int gpu_lock_open(const char *uuid);

/* Waits with no limit, and calls `still_waiting` every second. Returns the seconds waited. */
double gpu_lock_acquire(int lock, void (*still_waiting)(void));
void gpu_lock_release(int lock);

#endif
