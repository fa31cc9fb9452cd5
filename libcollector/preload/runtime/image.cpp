#include "preload/runtime/image.hpp"

#include "base/arena.hpp"
#include "base/descriptors.hpp"
#include "base/signal_set.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "preload/handler/clocks.hpp"
#include "preload/handler/loaded_objects.hpp"
#include "preload/handler/log.hpp"
#include "preload/handler/modules.hpp"
#include "preload/handler/rows.hpp"
#include "preload/handler/sampler.hpp"
#include "preload/handler/title.hpp"
#include "preload/runtime/fork_in_hook.hpp"
#include "preload/runtime/next.hpp"
#include "preload/runtime/raw_calls.hpp"
#include "preload/runtime/signal_actions.hpp"
#include "preload/runtime/threads.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <regex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

namespace prof::collector {
namespace {

using format::ProcessRecord;

format::Handoff handoff;
std::atomic<bool> passes_handoff_on;
bool is_followed_program; ///< Whether `--follow` takes this program, and so its fork children.
char **program_arguments;
uint32_t forking_pid;

// The program may overwrite its environment's strings to change its title.
const char *keep_text(const char *text) {
    static char room[512]; // Usually enough, and it spares a short process the arena.
    static size_t used = 0;
    const size_t bytes = text_length(text) + 1;
    used += bytes;
    auto *copy =
        used <= sizeof room ? room + used - bytes : static_cast<char *>(allocate_forever(bytes));
    if (copy != nullptr)
        copy_text(copy, text);
    return copy;
}

const char *executed_path() {
    return reinterpret_cast<const char *>(getauxval(AT_EXECFN));
}

const char *program_path(char (&buffer)[PATH_MAX]) {
    const long length =
        kernel::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer, sizeof buffer - 1);
    if (length <= 0)
        return executed_path();
    buffer[length] = '\0';
    return buffer;
}

// Until a new namespace mounts its own, /proc still gives the pid from outside.
uint32_t pid_in_proc() {
    char text[16];
    const long length = kernel::call(SYS_readlinkat, AT_FDCWD, "/proc/self", text, sizeof text);
    uint32_t pid = 0;
    std::from_chars(text, text + std::max(length, 0L), pid);
    return pid;
}

// A fork child gives no arguments, which stands for its parent's.
bool log_process(format::Origin origin, const char *path, char *const *arguments, bool excluded) {
    constexpr size_t max_command_bytes = 256 * 1024;
    size_t bytes = text_length(path) + 1;
    uint32_t count = 0;
    for (; arguments != nullptr && arguments[count] != nullptr && bytes < max_command_bytes;
         count++)
        bytes += text_length(arguments[count]) + 1;
    writer.begin(recording, session.pid);
    ProcessRecord *record = session.process = writer.begin_record<ProcessRecord>(bytes);
    if (record == nullptr)
        return false;
    record->start_time = now();
    record->start_cpu_ns = kernel::read_clock(CLOCK_PROCESS_CPUTIME_ID);
    record->pid = recorded_pid(session.pid);
    record->parent_pid = origin == format::Origin::fork
                             ? forking_pid
                             : recorded_pid(static_cast<uint32_t>(kernel::call(SYS_getppid)));
    record->argument_count = count;
    record->origin = origin;
    record->excluded = excluded;
    record->started_paused = record->ended_paused = is_process_paused();
    char *text = copy_text(format::tail<char>(record), path);
    for (uint32_t i = 0; i < count; i++)
        text = copy_text(text, arguments[i]);
    commit(record);
    return true;
}

void begin_executed_image(bool excluded) {
    char buffer[PATH_MAX];
    // The first look into /proc is a good part of what a short process pays.
    const char *path = executed_path();
    if (path[0] != '/' || begins_with(path, "/proc/") || begins_with(path, "/dev/"))
        path = program_path(buffer);
    if (!log_process(format::Origin::exec, path, program_arguments, excluded) || excluded)
        return;
    auto *active = static_cast<std::atomic<bool> *>(map_pages(arch::page_bytes));
    if (active == nullptr)
        return;
    kernel::call(SYS_madvise, active, arch::page_bytes, MADV_WIPEONFORK);
    describe_counters();
    const AllSignalsBlocked blocked;
    session.active = active;
    *active = true;
    take_over_signals();
}

// Not the first definition: a sanitizer linked into the program has one that cannot run this early.
PROF_NEXT(on_exit);

void on_exit_call(int status, void *) {
    log_image_end(format::Ending::exit, status);
}

bool has_started;

// May run before libc's own constructor: it must not use malloc, `environ` or stdio.
void start_collector(char **arguments, char **environment, bool is_first) {
    has_started = true;
    find_next_symbols();
    note_libc_syscall();
    // Constructors that ran before may have opened libraries, which come after the loader.
    note_permanent_modules(is_first ? nullptr : object_at(_r_debug.r_brk).map);
    if (environment == nullptr || !format::take_handoff(environment, handoff))
        return;
    handoff.recording = keep_text(handoff.recording);
    handoff.libraries = keep_text(handoff.libraries);
    if (handoff.recording == nullptr || handoff.libraries == nullptr)
        return;
    session.pid = kernel::process_id();
    catch_bus_errors();
    if (!recording.open(handoff.recording))
        return stop_catching_bus_errors();
    session.file = recording.header();
    vdso = reinterpret_cast<char *>(getauxval(AT_SYSINFO_EHDR));
    session.settings = session.file->settings;
    store_paused(handoff.paused);
    program_arguments = arguments;
    if (const char *first_word = arguments[0] != nullptr ? keep_text(arguments[0]) : nullptr)
        watch_title(arguments, first_word);
    passes_handoff_on = true;
    is_followed_program = session.settings.follow == format::Follow::all;
    // Registered first, so that the fork handler runs first and the exit handler last.
    pthread_atfork(before_fork, after_fork_in_parent, begin_forked_image);
    next_on_exit(on_exit_call, nullptr);
    if (handoff.is_root || is_followed_program) {
        begin_executed_image(false);
        begin_main_thread(arguments);
    }
}

__attribute__((constructor)) void start_as_constructor(int, char **arguments, char **environment) {
    if (!has_started)
        start_collector(arguments, environment, environ == nullptr);
}

// Regular expressions need malloc, so a `--follow` pattern is judged just before the program's own
// constructors.
void apply_follow_pattern() {
    char buffer[PATH_MAX];
    regex_t pattern;
    if (regcomp(&pattern, session.settings.follow_pattern, REG_EXTENDED | REG_NOSUB) == 0) {
        const auto matches = [&](const char *path) {
            return regexec(&pattern, path, 0, nullptr, 0) == 0;
        };
        is_followed_program = matches(program_path(buffer)) || matches(executed_path());
        regfree(&pattern);
    }
    if (!handoff.is_root) {
        begin_executed_image(!is_followed_program);
        begin_main_thread(program_arguments);
    }
}

PROF_NEXT(_exit);
PROF_NEXT_AS(next_libc_start_main, "__libc_start_main",
             int(void *, int, char **, void *, void *, void *, void *));

} // namespace

const format::Handoff *inherited_handoff() {
    return passes_handoff_on && !is_confined() ? &handoff : nullptr;
}

bool holds_own_handoff(char *const *environment) {
    if (session.file == nullptr)
        return false;
    const char *recording = format::find_recording(environment);
    return recording != nullptr && same_text(recording, handoff.recording);
}

void note_record_lock() {
    if (!handoff.may_hold_locks)
        handoff.may_hold_locks = true;
}

uint32_t recorded_pid(uint32_t pid) {
    return pid == 1 && handoff.init_pid != 0 ? handoff.init_pid : pid;
}

bool is_own_process() {
    return kernel::process_id() == session.pid;
}

void begin_forked_image() {
    *session.active = false;
    forget_loaded_objects();
    if (is_confined())
        return;
    confined = Confined::none;
    OpenStretch::count = 0;
    AllSignalsBlocked blocked;
    needs_private_table = false;
    handoff.is_root = handoff.may_hold_locks = false;
    forking_pid = recorded_pid(session.pid);
    session.pid = kernel::process_id();
    if (session.pid == 1)
        handoff.init_pid = pid_in_proc();
    session.process = nullptr;
    if (session.settings.follow == format::Follow::none)
        passes_handoff_on = false;
    forget_clocks();
    forget_titles();
    if (detach_if_forked_in_hook() || !passes_handoff_on ||
        !log_process(format::Origin::fork, "", nullptr, !is_followed_program) ||
        !is_followed_program || !has_taken_over_signals())
        return;
    log_modules_again();
    *session.active = true;
    begin_forked_thread(blocked.restored);
}

void log_image_end(format::Ending ending, int exit_code) {
    constexpr uint64_t shortest_life_with_usage_ns = 10'000'000;
    ProcessRecord *record = session.process;
    if (record == nullptr || !is_own_process())
        return;
    record->ending = ending;
    record->exit_code = exit_code & 0xff;
    if (ending == format::Ending::unknown) {
        record->end_time = record->end_cpu_ns = 0;
        return;
    }
    notify_kinds(&KindCallbacks::image_ending);
    const rusage usage = read_usage(RUSAGE_SELF);
    const uint64_t time = now();
    if (is_active()) {
        if (time - record->start_time > shortest_life_with_usage_ns)
            log_usage(time, usage);
        look_at_title();
        if (this_thread != nullptr) {
            refresh_thread_name(*this_thread);
            account_cpu(*this_thread);
        }
        record->ended_paused = is_process_paused();
    }
    record->max_rss_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    record->end_cpu_ns = kernel::read_clock(CLOCK_PROCESS_CPUTIME_ID);
    record->end_time = time;
}

void end_recording() {
    if (!is_active())
        return;
    notify_kinds(&KindCallbacks::image_ending);
    set_process_paused(true);
    passes_handoff_on = false;
    // Each thread stops its own clocks at its next signal.
    *session.active = false;
}

} // namespace prof::collector

using namespace prof::collector;

extern "C" __attribute__((weak)) char **_dl_argv;

/// See old_glibc/early_start.c.
extern "C" PROF_EXPORT void prof_start_early() {
    if (!has_started && &_dl_argv != nullptr)
        start_collector(_dl_argv, _dl_argv + prof::format::count_variables(_dl_argv) + 1, true);
}

PROF_INTERPOSER int __libc_start_main(void *main, int count, char **arguments, void *start,
                                      void *finish, void *finish_loader, void *stack_end) {
    if (passes_handoff_on && session.settings.follow == prof::format::Follow::matching)
        apply_follow_pattern();
    return next_libc_start_main(main, count, arguments, start, finish, finish_loader, stack_end);
}

PROF_INTERPOSER void _exit(int status) {
    log_image_end(prof::format::Ending::exit, status);
    next__exit(status);
    __builtin_unreachable();
}

PROF_INTERPOSER void _Exit(int status) noexcept {
    _exit(status);
}
