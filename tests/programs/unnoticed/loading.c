/* Works in a library's constructor and destructor, and in a plugin that only RUNPATH can find.
 * Build with -DLIBRARY or -DPLUGIN for those. */
#include "burn.h"

#if defined(LIBRARY)

__attribute__((constructor)) NAMED void library_constructor(void) {
    CHECK(getenv("LD_PRELOAD") == NULL);
    burn(0.2);
}

__attribute__((destructor)) NAMED void library_destructor(void) {
    burn(0.2);
}

#elif defined(PLUGIN)

NAMED void plugin_work(void) {
    burn(0.2);
}

#else

#include <dlfcn.h>

int main(void) {
    void *plugin = dlopen("libplugin.so", RTLD_LAZY);
    CHECK(plugin != NULL && chdir("/") == 0);
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    print_ok();
    return 0;
}

#endif
