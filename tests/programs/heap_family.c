/* Each function allocates amounts that test_heap.py knows. The argument picks a scenario. */
#include "scenarios.h"

#include <dirent.h>
#include <dlfcn.h>
#include <locale.h>
#include <malloc.h>
#include <netdb.h>
#include <prof/collector.h>
#include <pwd.h>
#include <signal.h>

enum { MB = 1 << 20, WORKERS = 4, BLOCKS = 5000 };

INLINE void *kept(void *block) {
    CHECK(block != NULL);
    ESCAPE(block);
    return block;
}

NAMED void temporaries(void) {
    for (int i = 0; i < 1000; i++)
        free(kept(malloc(100)));
}

NAMED void every_form(void) {
    void *blocks[7] = {malloc(0),          calloc(3, 10), aligned_alloc(64, 128),
                       memalign(256, 700), valloc(5000),  reallocarray(NULL, 4, 2)};
    CHECK(posix_memalign(&blocks[6], 4096, 9) == 0 && (uintptr_t)blocks[6] % 4096 == 0);
    for (int i = 0; i < 7; i++)
        free(kept(blocks[i]));
}

NAMED void grows(void) {
    char *block = NULL;
    for (size_t size = 10; size <= 100000; size *= 10)
        block = kept(realloc(block, size));
    volatile size_t impossible = SIZE_MAX / 2;
    CHECK(realloc(block, impossible) == NULL && malloc(impossible) == NULL && errno == ENOMEM);
    CHECK(calloc(impossible, 4) == NULL);
}

NAMED void leaks(void) {
    errno = EDOM;
    for (int i = 0; i < 7; i++)
        kept(malloc(1000));
    CHECK(errno == EDOM);
}

NAMED void *early_hill(void) {
    return kept(malloc(3 * MB));
}

NAMED void *summit(void) {
    return kept(malloc(5 * MB));
}

NAMED void *late_hill(void) {
    return kept(malloc(4 * MB));
}

static void family(void) {
    temporaries();
    every_form();
    grows();
    free(early_hill());
    free(summit());
    leaks();
    free(late_hill());
}

static pthread_barrier_t all_full;
static void *made[WORKERS][BLOCKS];

NAMED void *fill_and_swap(void *number) {
    for (int i = 0; i < BLOCKS; i++)
        made[(long)number][i] = kept(malloc(64));
    pthread_barrier_wait(&all_full);
    for (int i = 1; i < BLOCKS; i++)
        free(made[((long)number + 1) % WORKERS][i]);
    return NULL;
}

static void threads(void) {
    pthread_t workers[WORKERS];
    pthread_barrier_init(&all_full, NULL, WORKERS);
    for (long i = 0; i < WORKERS; i++)
        CHECK(pthread_create(&workers[i], NULL, fill_and_swap, (void *)i) == 0);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static void forks(void) {
    void *freed_by_child = summit();
    early_hill();
    if (fork() == 0) {
        free(freed_by_child);
        leaks();
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
}

static void pauses(void) {
    void *before = summit();
    prof_pause();
    free(before);
    void *during = early_hill();
    prof_resume();
    free(during);
    leaks();
}

NAMED void uses_libc(void) {
    setlocale(LC_ALL, "");
    const time_t now = time(NULL);
    ESCAPE(localtime(&now));
    ESCAPE(getpwuid(0));
    ESCAPE(dlopen("libm.so.6", RTLD_NOW));
    printf("%s\n", strerror(12345));
    char *line = NULL;
    size_t room = 0;
    CHECK(getline(&line, &room, stdin) == -1);
    free(line);
    struct addrinfo *list;
    CHECK(getaddrinfo("127.0.0.1", NULL, NULL, &list) == 0);
    freeaddrinfo(list);
}

NAMED void leaks_text(void) {
    char *text;
    kept(strdup("twelve bytes"));
    CHECK(asprintf(&text, "%d", 123456) == 6);
}

NAMED void leaks_stream(void) {
    kept(fopen("/dev/null", "r"));
}

NAMED void leaks_addresses(void) {
    struct addrinfo *list;
    CHECK(getaddrinfo("127.0.0.1", NULL, NULL, &list) == 0);
}

NAMED void *jumps_to_malloc(void *size) {
    return malloc((size_t)size);
}

static void owners(void) {
    pthread_t thread;
    uses_libc();
    leaks_text();
    leaks_stream();
    leaks_addresses();
    CHECK(pthread_create(&thread, NULL, jumps_to_malloc, (void *)777) == 0);
    pthread_join(thread, NULL);
}

static void killed(void) {
    free(early_hill());
    leaks();
    summit();
    raise(SIGKILL);
}

static void nothing(void) {}

int main(int argc, char **argv) {
    CHECK(dlerror() == NULL);
    SCENARIO(family);
    SCENARIO(threads);
    SCENARIO(forks);
    SCENARIO(pauses);
    SCENARIO(owners);
    SCENARIO(killed);
    SCENARIO(nothing);
    return 2;
}
