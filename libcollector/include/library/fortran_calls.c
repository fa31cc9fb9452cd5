/* The API by Fortran's convention: a trailing underscore, arguments by reference, and the length of
 * each string, which has no terminator, at the end. */
#include <prof/collector.h>

static size_t trimmed(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

void prof_pause_(void) {
    prof_pause();
}

void prof_resume_(void) {
    prof_resume();
}

void prof_thread_pause_(void) {
    prof_thread_pause();
}

void prof_thread_resume_(void) {
    prof_thread_resume();
}

void prof_mark_(const char *label, size_t length) {
    PROF_CALL_(mark(label, trimmed(label, length)));
}

void prof_terminate_(void) {
    prof_terminate();
}

void prof_region_begin_(const char *name, size_t length) {
    PROF_CALL_(region_begin(name, trimmed(name, length)));
}

void prof_region_end_(void) {
    prof_region_end();
}

void prof_annotate_(const char *text, size_t length) {
    PROF_CALL_(annotate(text, trimmed(text, length)));
}

void prof_function_load_(const char *name, const char *source, const void *const *address,
                         const int *size, const prof_line *lines, const int *line_count,
                         size_t name_length, size_t source_length) {
    PROF_CALL_(function_load(name, trimmed(name, name_length), source,
                             trimmed(source, source_length), *address, (size_t)*size, lines,
                             (size_t)*line_count));
}

void prof_function_unload_(const void *const *address) {
    prof_function_unload(*address);
}

/* The names that Fortran programs written for gprofng call. */
void collector_pause_(void) __attribute__((alias("prof_pause_")));
void collector_resume_(void) __attribute__((alias("prof_resume_")));
void collector_terminate_expt_(void) __attribute__((alias("prof_terminate_")));
void collector_sample_(const char *label, size_t length) __attribute__((alias("prof_mark_")));
