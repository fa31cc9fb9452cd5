/* A shared library that calls the API before `main`, and when asked. */
#include <prof/collector.h>

__attribute__((constructor)) static void start(void) {
    prof_mark("constructor");
}

void mark_from_library(void) {
    prof_mark("library");
}
