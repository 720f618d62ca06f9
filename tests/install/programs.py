"""A C program that each way of installing tune must be able to build and run."""

ENGINE_USER = """\
#include <stdio.h>
#include <tune_engine.h>
int main(void)
{
    tune_run_options options = tune_run_defaults();
    options.sizes = "64", options.gpus = "31";
    tune_run *run;
    tune_error err = {0};
    if (tune_run_create("matmul", &options, &run, &err) == TUNE_OK)
        tune_run_finish(run, &err);
    puts(err.message);
}
"""
