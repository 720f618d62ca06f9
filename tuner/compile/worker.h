/* worker.h - the process that compiles, and what it is sent. */
#ifndef COMPILE_WORKER_H
#define COMPILE_WORKER_H

#include "model/unit.h"

#define COMPILE_WORKER "compile"

enum {
    COMPILE_REQUEST, /* to it: see compile_request_pack */
    COMPILE_PLAINLY, /* to it: the same, without precompiled headers */
    COMPILE_DONE,    /* from it: a packed program */
    COMPILE_BROKEN,  /* from it: why nothing can be compiled here, as text */
};

void compile_request_pack(const unit *u, int arch, buffer *message);

/* Answers requests until the coordinator is gone. Returns the exit status. */
int compile_worker_main(void);

#endif
