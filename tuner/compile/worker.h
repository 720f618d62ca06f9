/* worker.h - the process that compiles, and what it is sent. */
#ifndef COMPILE_WORKER_H
#define COMPILE_WORKER_H

#include "model/unit.h"

#define COMPILE_WORKER "compile"

enum {
    COMPILE_REQUEST,     /* to the worker: see compile_request_pack */
    COMPILE_WITHOUT_PCH, /* to the worker: the same, without precompiled headers */
    COMPILE_DONE,        /* from the worker: a packed program */
    COMPILE_BROKEN,      /* from the worker: why nothing can be compiled here, as text */
};

void compile_request_pack(const unit *u, int arch, buffer *message);

/* Answers requests until the parent is gone. Returns the exit status. */
int compile_worker_main(void);

#endif
