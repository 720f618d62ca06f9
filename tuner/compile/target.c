#include "compile/target.h"

#include "base/text.h"
#include "model/device.h"

target target_for(int arch, const int *known, int count)
{
    /* A later minor version may be a Jetson's, whose CUBINs run nowhere else. */
    const int first_of_major = arch - arch % 10;
    bool knows_major = false;
    target t = {0};
    for (int i = 0; i < count; i++) {
        knows_major |= known[i] == first_of_major;
        if (known[i] <= arch && known[i] > t.arch)
            t.arch = known[i];
    }
    if (t.arch != arch && knows_major)
        t.arch = first_of_major;
    t.is_ptx = t.arch != arch && !knows_major;
    /* Code for "a" has all of an architecture's features, and runs on no other. */
    text_copy(t.name, sizeof t.name,
              (t.arch == arch ? arch_target(arch) : arch_format(t.arch)).text);
    return t;
}
