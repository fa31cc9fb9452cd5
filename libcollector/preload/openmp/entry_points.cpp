// The calls that GCC and Clang compile parallel regions and barriers to.
//
// Each is exported only under a version that is not its default one. `dlsym` and weak references
// pass those by, so only code that was linked against a runtime gets here.
#include "arch/any_call.hpp"
#include "arch/common/words.hpp"
#include "arch/libc.hpp"
#include "preload/openmp/parallel_regions.hpp"
#include "preload/runtime/interpose.hpp"

#include <algorithm>
#include <cstdarg>

namespace prof::collector {
namespace {

using arch::to_word;

long call_unchanged(const WordCall &call) {
    return arch::call_with_words(call.first, call.second, call.function, call.words, call.count);
}

/// What GCC's runtime passes to each thread, in place of the body's data.
struct GompRegion {
    long reductions; ///< `GOMP_parallel_reductions` reads the data's first word.
    WordCall body;
    ParallelRun run;
};

void run_gomp_body(const GompRegion *region) {
    region->run.take_part(region->body);
}

/// The first two arguments are the body and its data.
long start_gomp_region(const RuntimeSymbol &symbol, WordCall call, const void *frame,
                       bool has_reductions = false) {
    const auto *body = reinterpret_cast<const void *>(call.first);
    const Runtime runtime = find_runtime(symbol, body);
    GompRegion region{has_reductions ? *reinterpret_cast<const long *>(call.second) : 0,
                      {body, call.second, 0, call.words, 0},
                      {runtime, body, frame}};
    call.function = runtime.entry;
    if (!region.run.is_followed())
        return call_unchanged(runtime.entry != nullptr ? call : region.body);
    call.first = reinterpret_cast<long>(run_gomp_body);
    call.second = to_word(&region);
    return region.run.run(call);
}

long start_gomp_reductions(const RuntimeSymbol &symbol, const WordCall &call, const void *frame) {
    return start_gomp_region(symbol, call, frame, true);
}

/// What LLVM's runtime passes to each thread, in place of the body's variables.
struct KmpRegion {
    WordCall body;
    ParallelRun run;
};

void run_kmp_body(const int *global_number, const int *number, const KmpRegion *region) {
    WordCall body = region->body;
    body.first = to_word(global_number);
    body.second = to_word(number);
    region->run.take_part(body);
}

[[gnu::noinline]] void start_kmp_region(const RuntimeSymbol &symbol, long place, int count,
                                        const void *body, va_list variables, const void *frame) {
    const auto word_count = static_cast<size_t>(count) + 1;
    auto *words =
        static_cast<long *>(__builtin_alloca((word_count + arch::least_call_words) * sizeof(long)));
    words[0] = to_word(body);
    for (size_t index = 1; index < word_count; index++)
        words[index] = va_arg(variables, long);

    const Runtime runtime = find_runtime(symbol, body);
    KmpRegion region{{body, 0, 0, words + 1, word_count - 1}, {runtime, body, frame}};
    const long replaced[arch::least_call_words] = {reinterpret_cast<long>(run_kmp_body),
                                                   to_word(&region)};
    if (region.run.is_followed())
        region.run.run({runtime.entry, place, 1, replaced, 2});
    else if (runtime.entry != nullptr)
        call_unchanged({runtime.entry, place, count, words, word_count});
}

long wait_in_runtime(const RuntimeSymbol &symbol, WordCall call, const void *frame) {
    const auto *caller = reinterpret_cast<const char *>(arch::caller_of(frame).pc);
    call.function = find_runtime(symbol, caller, running_body()).entry;
    return call.function != nullptr ? wait_for_team(call) : 0;
}

} // namespace

#define PROF_OPENMP_ENTRY(function, name, version, ...)                                            \
    PROF_EXPORT_ONLY_AS(#function, #name, version)                                                 \
    PROF_INTERPOSER long function(__VA_ARGS__)

/// Defines `name`, which takes `count` integers or pointers, as a call of `handle`.
#define PROF_OPENMP_VERSION(function, handle, name, version, count)                                \
    PROF_OPENMP_ENTRY(function, name, version, PROF_WORDS, long seventh, long eighth, long ninth,  \
                      long tenth, long eleventh) {                                                 \
        static std::atomic<const RuntimeBinding *> bindings;                                       \
        long words[std::max<size_t>(count, 6) - 2] = {third, fourth, fifth, sixth};                \
        const long rest[] = {seventh, (count) > 7 ? eighth : 0, (count) > 8 ? ninth : 0,           \
                             (count) > 9 ? tenth : 0, (count) > 10 ? eleventh : 0};                \
        std::copy_n(rest, std::size(words) - 4, words + 4);                                        \
        return handle({#name, version, bindings},                                                  \
                      {nullptr, first, second, words, std::size(words)}, PROF_THIS_FRAME);         \
    }
/// LLVM's and Intel's runtimes give this one version to all their symbols, GCC's included.
#define PROF_KMP(handle, name, count)                                                              \
    PROF_OPENMP_VERSION(kmp_##name, handle, name, "VERSION", count)
#define PROF_GOMP(handle, name, version, count)                                                    \
    PROF_OPENMP_VERSION(gomp_##name, handle, name, "GOMP_" version, count)                         \
    PROF_KMP(handle, name, count)

#define PROF_KMP_FORKS(name, starts_league)                                                        \
    PROF_OPENMP_ENTRY(kmp_##name, name, "VERSION", long place, int count, const void *body, ...) { \
        static std::atomic<const RuntimeBinding *> bindings;                                       \
        va_list variables;                                                                         \
        va_start(variables, body);                                                                 \
        start_kmp_region({#name, "VERSION", bindings, starts_league}, place, count, body,          \
                         variables, PROF_THIS_FRAME);                                              \
        va_end(variables);                                                                         \
        return 0;                                                                                  \
    }

PROF_GOMP(start_gomp_region, GOMP_parallel, "4.0", 4)
PROF_GOMP(start_gomp_region, GOMP_parallel_sections, "4.0", 5)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_static, "4.0", 8)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_dynamic, "4.0", 8)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_guided, "4.0", 8)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_runtime, "4.0", 7)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_nonmonotonic_dynamic, "4.5", 8)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_nonmonotonic_guided, "4.5", 8)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_nonmonotonic_runtime, "5.0", 7)
PROF_GOMP(start_gomp_region, GOMP_parallel_loop_maybe_nonmonotonic_runtime, "5.0", 7)
PROF_GOMP(start_gomp_reductions, GOMP_parallel_reductions, "5.0", 4)

PROF_GOMP(wait_in_runtime, GOMP_barrier, "1.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_loop_end, "1.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_sections_end, "1.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_single_copy_start, "1.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_single_copy_end, "1.0", 1)
PROF_GOMP(wait_in_runtime, GOMP_barrier_cancel, "4.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_loop_end_cancel, "4.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_sections_end_cancel, "4.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_workshare_task_reduction_unregister, "5.0", 1)
PROF_GOMP(wait_in_runtime, GOMP_taskwait, "2.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_taskwait_depend, "5.0", 1)
PROF_GOMP(wait_in_runtime, GOMP_taskgroup_end, "4.0", 0)
PROF_GOMP(wait_in_runtime, GOMP_taskloop, "4.5", 11)
PROF_GOMP(wait_in_runtime, GOMP_taskloop_ull, "4.5", 11)

PROF_KMP_FORKS(__kmpc_fork_call, false)
PROF_KMP_FORKS(__kmpc_fork_teams, true)

PROF_KMP(wait_in_runtime, __kmpc_barrier, 2)
PROF_KMP(wait_in_runtime, __kmpc_cancel_barrier, 2)
PROF_KMP(wait_in_runtime, __kmpc_copyprivate, 6)
PROF_KMP(wait_in_runtime, __kmpc_reduce, 7)
PROF_KMP(wait_in_runtime, __kmpc_reduce_nowait, 7)
PROF_KMP(wait_in_runtime, __kmpc_end_reduce, 3)
PROF_KMP(wait_in_runtime, __kmpc_omp_taskwait, 2)
PROF_KMP(wait_in_runtime, __kmpc_omp_wait_deps, 6)
PROF_KMP(wait_in_runtime, __kmpc_end_taskgroup, 2)

} // namespace prof::collector
