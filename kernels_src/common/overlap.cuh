/* overlap.cuh - for steps with `overlap = true`, which start while the step before them runs.
 * That hides the time between two launches. Both calls do nothing in any other launch. */
#ifndef COMMON_OVERLAP_CUH
#define COMMON_OVERLAP_CUH

/* The next step's blocks may be placed once every block of this one has said so, or has ended. */
__device__ __forceinline__ void let_next_step_start()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Returns once the step before has ended, and all that it wrote can be read. */
__device__ __forceinline__ void wait_for_previous_step()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#endif
