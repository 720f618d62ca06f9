/* folder.h - a scratch folder for each test: a cmocka setup and teardown, and files inside it. */
#ifndef UNIT_FOLDER_H
#define UNIT_FOLDER_H

#include "unit/check.h"

#include "base/file.h"

#include <ftw.h>

static char folder[32];

typedef struct {
    char text[256];
} inner_path;

static inline inner_path path_of(const char *name)
{
    inner_path path;
    snprintf(path.text, sizeof path.text, "%s/%.200s", folder, name);
    return path;
}

static inline void put(const char *name, const char *text)
{
    assert_ok(file_make_parents(path_of(name).text, &err));
    assert_ok(file_write(path_of(name).text, text, strlen(text), &err));
}

static inline int make_folder(__attribute__((unused)) void **state)
{
    snprintf(folder, sizeof folder, "/tmp/tune-test-XXXXXX");
    return mkdtemp(folder) ? 0 : -1;
}

static inline int remove_path(const char *path, __attribute__((unused)) const struct stat *about,
                              __attribute__((unused)) int kind,
                              __attribute__((unused)) struct FTW *at)
{
    return remove(path);
}

static inline int remove_folder(__attribute__((unused)) void **state)
{
    return nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

#endif
