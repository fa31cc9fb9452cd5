// Each function does I/O in amounts that test_io.py knows, in the working directory.
#include "burn.h"
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <iostream>
#include <poll.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

static char buffer[1000];
/// Unknown to the compiler, so that a fortified build checks at run time.
static volatile size_t hundred = 100;

static int create(const char *path) {
    return open(path, O_CREAT | O_RDWR | O_TRUNC, 0644);
}

NAMED void posix_writes(int file) {
    const iovec parts[] = {{buffer, 30}, {buffer, 20}};
    errno = EDOM;
    for (int i = 0; i < 10; i++)
        CHECK(write(file, buffer, 1000) == 1000);
    CHECK(pwrite(file, buffer, 7, 0) == 7 && writev(file, parts, 2) == 50 && fsync(file) == 0);
    CHECK(errno == EDOM);
}

NAMED void posix_reads(int file) {
    CHECK(pread(file, buffer, hundred, 0) == 100 && lseek(file, 10000, SEEK_SET) == 10000);
    CHECK(read(file, buffer, hundred) == 50 && read(file, buffer, hundred) == 0);
}

NAMED void fails() {
    CHECK(open("missing", O_RDONLY) == -1 && errno == ENOENT);
    CHECK(fopen("missing", "r") == nullptr && errno == ENOENT);
    CHECK(write(999, buffer, 1) == -1 && errno == EBADF);
}

NAMED void stdio_writes(FILE *stream) {
    CHECK(fwrite(buffer, 10, hundred, stream) == 100);
    CHECK(fprintf(stream, "\n%zu\n", hundred) == 5 && fputs("a line\n", stream) >= 0);
    for (int i = 0; i < 10000; i++)
        putc_unlocked('x', stream);
    CHECK(fflush(stream) == 0);
}

NAMED void stdio_reads(FILE *stream) {
    int number = 0;
    CHECK(fread(buffer, 10, hundred, stream) == 100);
    CHECK(fscanf(stream, "%d", &number) == 1 && number == 100);
    CHECK(ungetc(getc(stream), stream) == '\n' && getc(stream) == '\n');
    CHECK(fgets(buffer, static_cast<int>(hundred), stream) != nullptr);
    while (getc_unlocked(stream) != EOF) {
    }
}

NAMED void in_memory() {
    FILE *stream = fmemopen(buffer, sizeof buffer, "w");
    CHECK(fputs("no I/O", stream) >= 0 && fclose(stream) == 0);
}

NAMED void cpp_streams() {
    std::ofstream("cpp") << std::string(20000, 'x') << '\n';
    std::string word;
    std::ifstream("cpp") >> word;
    std::cout << word.size() << std::endl;
}

NAMED void copies(int from) {
    off_t start = 0;
    const int to = create("copy");
    CHECK(sendfile(to, from, &start, 400) == 400 && close(to) == 0);
}

NAMED void talks() {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(send(ends[0], buffer, 60, 0) == 60 && recv(ends[1], buffer, hundred, 0) == 60);
}

NAMED void polls(int file) {
    pollfd wanted = {file, POLLIN, 0};
    CHECK(poll(&wanted, 1, 100) == 0);
}

NAMED void *is_cancelled(void *file) {
    CHECK(read(*static_cast<int *>(file), buffer, 1) < 0);
    return nullptr;
}

static void pipes() {
    int ends[2];
    pthread_t reader;
    void *result = nullptr;
    CHECK(pipe(ends) == 0 && pthread_create(&reader, nullptr, is_cancelled, ends) == 0);
    polls(ends[0]);
    pthread_cancel(reader);
    CHECK(pthread_join(reader, &result) == 0 && result == PTHREAD_CANCELED);
}

/// One number names file after file, each of which gets as many bytes as its name says.
NAMED void reuses() {
    const int number = create("1");
    const auto put = [=](ssize_t bytes) { CHECK(write(number, buffer, bytes) == bytes); };
    const auto reopen_unseen = [=](const char *path) {
        CHECK(syscall(SYS_openat, AT_FDCWD, path, O_CREAT | O_WRONLY, 0644) == number);
    };
    put(1);
    close(number);
    reopen_unseen("2");
    put(2);
    CHECK(dup2(create("3"), number) == number);
    put(3);
    syscall(SYS_close, number);
    reopen_unseen("4");
    put(4);
    fclose(fdopen(number, "w"));
    reopen_unseen("5");
    const int other = create("6");
    const pid_t child = vfork();
    if (child == 0)
        _exit(dup2(other, number) != number || write(number, buffer, 6) != 6);
    CHECK(waitpid(child, nullptr, 0) == child);
    put(5);
    closefrom(number);
    reopen_unseen("7");
    if (fork() == 0) {
        put(4);
        _exit(0);
    }
    put(3);
    CHECK(wait(nullptr) > 0);
}

int main() {
    const int file = create("posix");
    posix_writes(file);
    posix_reads(file);
    copies(file);
    fails();
    FILE *stream = fopen("stdio", "w+");
    stdio_writes(stream);
    rewind(stream);
    stdio_reads(stream);
    in_memory();
    cpp_streams();
    talks();
    reuses();
    pipes();
}
