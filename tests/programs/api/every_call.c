/* Makes every call of the API. It is valid C89 and valid C++. */
#include <prof/collector.h>

#include <errno.h>
#include <inttypes.h>

static const unsigned char code[] = {0xc3};

int main(void) {
    static const prof_line lines[] = {{0, 1}};
    intmax_t (*volatile absolute)(intmax_t) = imaxabs;
    errno = EDOM;
    prof_pause();
    prof_thread_pause();
    prof_thread_resume();
    prof_resume();
    prof_mark("reached");
    prof_region_begin("outer");
    {
#ifdef __cplusplus
        const prof::ScopedRegion guard("guarded");
#endif
        prof_annotate("note");
    }
    prof_region_end();
    prof_function_load("code", "code.txt", code, sizeof code, lines, 1);
    prof_function_unload(code);
    prof_terminate();
    prof_mark("too late");
    return errno == EDOM && absolute(-5) == 5 && absolute(7) == 7 ? 0 : 1;
}
