/* activity.h - where the GPU worker says whose code it is about to run. That is memory which it
 * shares with the engine: a message would cost both more than many a launch takes. */
#ifndef GPU_ACTIVITY_H
#define GPU_ACTIVITY_H

#include "gpu/request.h"

typedef struct activity_board activity_board;

/* The engine makes a board, and gives its file to workers. It ends *out with
 * activity_board_destroy, also after a failure. */
tune_status activity_board_create(activity_board **out, tune_error *err);
void activity_board_destroy(activity_board *b); /* accepts NULL */
int activity_board_fd(const activity_board *b);

/* True, with the latest in *out, if there has been an announcement since the last call. */
bool activity_board_read(activity_board *b, gpu_activity *out);

/* A worker opens the board that it was given, and keeps it until it ends. */
tune_status activity_board_open(activity_board **out, tune_error *err);
void activity_board_announce(activity_board *b, gpu_activity activity);

#endif
