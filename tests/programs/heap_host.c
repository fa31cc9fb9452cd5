/* A C program that runs a C++ plugin. With -DOWN_MALLOC it has an allocator of its own. */
#include "burn.h"
#include <dlfcn.h>

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);
void *malloc(size_t size) {
    return __libc_malloc(size);
}
#endif

int main(int argc, char **argv) {
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin != NULL);
    return ((int (*)(void))dlsym(plugin, "run_all"))();
}
