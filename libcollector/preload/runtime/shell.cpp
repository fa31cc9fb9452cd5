// `system` and `popen`. libc's own spawn the shell by an inner route that takes `environ` as it is,
// without the handoff.
#include "base/arena.hpp"
#include "base/kernel.hpp"
#include "preload/runtime/image.hpp"
#include "preload/runtime/next.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace prof::collector {
namespace {

PROF_NEXT(system);
PROF_NEXT(popen);
PROF_NEXT(pclose);
PROF_NEXT(fclose);

struct ShellPipe {
    std::atomic<FILE *> stream; ///< Null while the entry is free.
    int fd;
    pid_t child;
    ShellPipe *next;
};

// Neither function may be called from a signal handler, so a lock is safe here. A fork child that
// finds it held by a thread that is gone takes it over.
std::atomic<pid_t> shell_lock_owner;
std::atomic<ShellPipe *> shell_pipes;
int running_systems;
struct sigaction interrupt_action, quit_action;

class ShellLock {
public:
    ShellLock() {
        constexpr timespec brief{0, 50'000};
        for (const pid_t self = getpid(); shell_lock_owner.exchange(self) == self;)
            kernel::call(SYS_nanosleep, &brief, nullptr);
    }
    ~ShellLock() { shell_lock_owner = 0; }
    ShellLock(const ShellLock &) = delete;
    ShellLock &operator=(const ShellLock &) = delete;
};

int spawn_shell(pid_t &child, const char *command, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes) {
    const char *arguments[] = {"sh", "-c", command, nullptr};
    return posix_spawn(&child, "/bin/sh", actions, attributes, const_cast<char **>(arguments),
                       environ);
}

int wait_for_shell(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return -1;
    return status;
}

int wait_without_cancellation(pid_t child) {
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    const int status = wait_for_shell(child);
    pthread_setcancelstate(state, nullptr);
    return status;
}

// Returns the signals that the shell must get back at their default.
sigset_t ignore_terminal_signals() {
    const ShellLock lock;
    if (running_systems++ == 0) {
        struct sigaction ignore {};
        ignore.sa_handler = SIG_IGN;
        sigaction(SIGINT, &ignore, &interrupt_action);
        sigaction(SIGQUIT, &ignore, &quit_action);
    }
    sigset_t defaults;
    sigemptyset(&defaults);
    if (interrupt_action.sa_handler != SIG_IGN)
        sigaddset(&defaults, SIGINT);
    if (quit_action.sa_handler != SIG_IGN)
        sigaddset(&defaults, SIGQUIT);
    return defaults;
}

void restore_terminal_signals() {
    const ShellLock lock;
    if (--running_systems == 0) {
        sigaction(SIGINT, &interrupt_action, nullptr);
        sigaction(SIGQUIT, &quit_action, nullptr);
    }
}

void cancel_system(void *child) {
    kill(*static_cast<pid_t *>(child), SIGKILL);
    wait_without_cancellation(*static_cast<pid_t *>(child));
    restore_terminal_signals();
}

__attribute__((noinline)) int wait_or_cancel(pid_t *child) {
    volatile int status = 0;
    pthread_cleanup_push(cancel_system, child);
    status = wait_for_shell(*child);
    pthread_cleanup_pop(0);
    return status;
}

int run_system(const char *command) {
    const sigset_t defaults = ignore_terminal_signals();
    sigset_t child_signal, mask;
    sigemptyset(&child_signal);
    sigemptyset(&mask);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, &mask);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    const int error = spawn_shell(child, command, nullptr, &attributes);
    posix_spawnattr_destroy(&attributes);

    const int status = error == 0 ? wait_or_cancel(&child) : W_EXITCODE(127, 0);
    restore_terminal_signals();
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    if (error != 0)
        errno = error;
    return status;
}

ShellPipe *find_pipe(const FILE *stream) {
    ShellPipe *entry = shell_pipes;
    while (entry != nullptr && entry->stream != stream)
        entry = entry->next;
    return entry;
}

int spawn_piped_shell(FILE *stream, const char *command, int child_end, int child_fd) {
    const ShellLock lock;
    ShellPipe *entry = find_pipe(nullptr);
    if (entry == nullptr) {
        if ((entry = static_cast<ShellPipe *>(allocate_forever(sizeof(ShellPipe)))) == nullptr)
            return ENOMEM;
        entry->next = shell_pipes;
        shell_pipes = entry;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, child_end, child_fd);
    // POSIX keeps the pipes of earlier calls from the new shell.
    for (const ShellPipe *other = shell_pipes; other != nullptr && error == 0; other = other->next)
        if (other->stream != nullptr && other->fd != child_fd)
            error = posix_spawn_file_actions_addclose(&actions, other->fd);
    if (error == 0)
        error = spawn_shell(entry->child, command, &actions, nullptr);
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) {
        entry->fd = fileno(stream);
        entry->stream = stream;
    }
    return error;
}

FILE *open_shell_pipe(const char *command, bool reads, bool close_on_exec) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return nullptr;
    const int own_end = ends[reads ? 0 : 1], child_end = ends[reads ? 1 : 0];
    FILE *stream = fdopen(own_end, reads ? "r" : "w");
    const int error = stream != nullptr ? spawn_piped_shell(stream, command, child_end,
                                                            reads ? STDOUT_FILENO : STDIN_FILENO)
                                        : ENOMEM;
    close(child_end);
    if (error != 0) {
        stream != nullptr ? next_fclose(stream) : close(own_end);
        errno = error;
        return nullptr;
    }
    if (!close_on_exec)
        fcntl(own_end, F_SETFD, 0);
    return stream;
}

template <class Close>
int close_stream(FILE *stream, Close &next) {
    // Without the lock, as programs do close their files in signal handlers.
    ShellPipe *entry = stream != nullptr ? find_pipe(stream) : nullptr;
    if (entry == nullptr)
        return next(stream);
    const pid_t child = entry->child;
    {
        const ShellLock lock;
        // Until it is closed, no other shell may inherit it.
        fcntl(entry->fd, F_SETFD, FD_CLOEXEC);
        entry->stream = nullptr;
    }
    const int flushed = next_fclose(stream);
    const int status = wait_without_cancellation(child);
    return status != 0 ? status : flushed;
}

} // namespace
} // namespace prof::collector

using namespace prof::collector;

PROF_INTERPOSER int system(const char *command) {
    return command != nullptr && inherited_handoff() != nullptr ? run_system(command)
                                                                : next_system(command);
}

PROF_INTERPOSER FILE *popen(const char *command, const char *mode) {
    const auto has = [mode](char letter) { return strchr(mode, letter) != nullptr; };
    const bool is_valid = mode[strspn(mode, "rwe")] == '\0' && has('r') != has('w');
    if (!is_valid || inherited_handoff() == nullptr)
        return next_popen(command, mode);
    return open_shell_pipe(command, has('r'), has('e'));
}

PROF_INTERPOSER int pclose(FILE *stream) {
    return close_stream(stream, next_pclose);
}

// In glibc this also waits for the shell of a `popen` stream, and programs rely on it.
PROF_INTERPOSER int fclose(FILE *stream) {
    return close_stream(stream, next_fclose);
}
