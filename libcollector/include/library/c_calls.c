/* The API as symbols, for languages that cannot use the header. */
#define PROF_FUNCTION_
#include <prof/collector.h>
