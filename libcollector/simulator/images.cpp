// Keeps apart the counts of each program in each process. Left alone, callgrind counts a parent's
// work again in its forked child, and forgets all that came before an exec.
#include "arch/system.hpp"
#include "base/export.hpp"
#include "base/text.hpp"
#include "preload/protocol/handoff.hpp"
#include "simulator/callgrind.hpp"
#include "simulator/steering.hpp"

#include <alloca.h>
#include <cerrno>
#include <ctime>
#include <fcntl.h>
#include <initializer_list>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace prof::simulator {
namespace {

using namespace format::simulation;
using arch::system_call;
using Path = Text<512>;

Path folder; ///< With its last slash.
long counted_pid;
uint64_t start_time;

Path file_of_image(const char *suffix, bool is_past = false) {
    Path path = folder;
    path.add_number(static_cast<uint64_t>(system_call(SYS_getpid)));
    if (is_past)
        path.add("-").add_number(start_time);
    return path.add(suffix);
}

/// Appends `head`, and then the file `source`.
void append_to(const char *suffix, const void *head, size_t head_bytes, const char *source) {
    const long to = system_call(SYS_openat, AT_FDCWD, file_of_image(suffix).letters(),
                                O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    const long from = system_call(SYS_openat, AT_FDCWD, source, O_RDONLY | O_CLOEXEC);
    system_call(SYS_write, to, head, head_bytes);
    char block[1024];
    for (long bytes = 0; (bytes = system_call(SYS_read, from, block, sizeof block)) > 0;)
        system_call(SYS_write, to, block, bytes);
    system_call(SYS_close, from);
    system_call(SYS_close, to);
}

bool remove_file(Path path) {
    return system_call(SYS_unlinkat, AT_FDCWD, path.letters(), 0) == 0;
}

/// For code that valgrind finds in no file's `.text`.
[[gnu::destructor]] void note_mappings() {
    if (counted_pid != 0)
        append_to(maps_suffix, "", 0, "/proc/self/maps");
}

void begin_image(bool is_fork, ProcessState state) {
    timespec now{};
    system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    start_time = static_cast<uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
    counted_pid = system_call(SYS_getpid);
    const Start start{start_time, getauxval(AT_ENTRY),
                      static_cast<uint32_t>(system_call(SYS_getppid)), is_fork};
    // It is still there after an exec that was not seen, whose counts are lost.
    system_call(SYS_renameat, AT_FDCWD, file_of_image(start_suffix).letters(), AT_FDCWD,
                file_of_image(start_suffix, true).letters());
    append_to(start_suffix, &start, sizeof start, "/proc/self/cmdline");
    note_mappings();
    dump_this_thread(event::start);
    start_steering(state);
}

/// Without `dladdr`, which a program of a glibc before 2.34 may lack.
const char *own_path() {
    const link_map *map = _r_debug.r_map;
    while (map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map->l_name;
}

/// It runs before every other constructor.
[[gnu::constructor]] void begin_program() {
    if (!is_simulated())
        return;
    const char *path = own_path();
    size_t length = 0;
    for (size_t index = 0; path[index] != '\0'; index++)
        length = path[index] == '/' ? index + 1 : length;
    folder.add(path, length);
    const bool is_paused =
        remove_file(file_of_image(paused_suffix)) || remove_file(Path(folder).add(paused_suffix));
    begin_image(false, remove_file(file_of_image(ended_suffix)) ? ProcessState::ended
                       : is_paused                              ? ProcessState::paused
                                                                : ProcessState::counting);
    pthread_atfork(nullptr, nullptr, [] {
        forget_all_counts();
        begin_image(true, process_state());
    });
}

void rename_files(bool to_past) {
    for (const char *suffix : {counts_suffix, start_suffix, maps_suffix})
        system_call(SYS_renameat, AT_FDCWD, file_of_image(suffix, !to_past).letters(), AT_FDCWD,
                    file_of_image(suffix, to_past).letters());
}

bool names_library(const char *text) {
    while (*text != '\0' && !collector::begins_with(text, library))
        text++;
    return *text != '\0';
}

/// Runs it with this library preloaded, also where the program has made an environment of its own.
long run_preloaded(const char *path, char *const *arguments, char *const *environment) {
    constexpr char key[] = "LD_PRELOAD=";
    const size_t count = format::count_variables(environment);
    auto **variables = static_cast<char **>(alloca((count + 2) * sizeof(char *)));
    Text<4096> preload;
    preload.add(key).add(folder.letters()).add(library);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++)
        if (!collector::begins_with(environment[index], key))
            variables[kept++] = environment[index];
        else if (names_library(environment[index]))
            return system_call(SYS_execve, path, arguments, environment);
        else
            preload.add(":").add(environment[index] + sizeof key - 1);
    variables[kept++] = preload.letters();
    variables[kept] = nullptr;
    return system_call(SYS_execve, path, arguments, variables);
}

long run_program(const char *path, char *const *arguments, char *const *environment) {
    // A search of PATH tries many that are not there.
    if (const long error = system_call(SYS_faccessat, AT_FDCWD, path, F_OK); error != 0)
        return error;
    // The child of vfork or posix_spawn has only its parent's counts.
    const bool has_counts = system_call(SYS_getpid) == counted_pid;
    const char *passed_on = process_state() == ProcessState::ended ? ended_suffix : paused_suffix;
    if (process_state() != ProcessState::counting)
        append_to(passed_on, "", 0, "");
    if (has_counts) {
        note_mappings();
        dump_all_threads(event::exec);
        rename_files(true);
    }
    append_to(execs_suffix, path, collector::text_length(path) + 1, "");
    const long error = run_preloaded(path, arguments, environment);
    append_to(execs_suffix, "", 1, "");
    if (has_counts)
        rename_files(false);
    remove_file(file_of_image(passed_on));
    return error;
}

} // namespace

/// By this name, valgrind puts it in the place of execve in libc.so*, for libc's own calls too.
PROF_INTERPOSER int _vgr00000ZU_libcZdsoZa_execve(const char *path, char *const *arguments,
                                                  char *const *environment) {
    errno = static_cast<int>(-run_program(path, arguments, environment));
    return -1;
}

} // namespace prof::simulator
