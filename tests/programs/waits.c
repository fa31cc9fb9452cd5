/* Waits in every way, and prints how long each function took by its own clock, as JSON. The first
 * argument picks a scenario. */
#include "scenarios.h"

#include <prof/collector.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>

enum { HOLD_US = 80000 };

pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER, robust_mutex;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
mtx_t c11_mutex;
sem_t tokens, started;
pthread_barrier_t meeting;

static struct timespec deadline;
static const struct timespec *in_us(clockid_t clock, long us) {
    clock_gettime(clock, &deadline);
    deadline.tv_nsec += us * 1000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return &deadline;
}

static void report(const char *name, long long ns) {
    printf("{\"%s\": %lld}\n", name, ns);
    fflush(stdout);
}

/* Another thread does `before`, then after a while `after`. Meanwhile `name` does `blocks`. */
#define CASE(name, before, after, blocks, undo)                                                    \
    static void *name##_other(void *unused) {                                                      \
        before;                                                                                    \
        sem_post(&started);                                                                        \
        usleep(HOLD_US);                                                                           \
        after;                                                                                     \
        return unused;                                                                             \
    }                                                                                              \
    NAMED long long name(pthread_t other) {                                                        \
        const long long start = monotonic_ns();                                                    \
        CHECK(blocks);                                                                             \
        const long long took = monotonic_ns() - start;                                             \
        undo;                                                                                      \
        (void)other;                                                                               \
        return took;                                                                               \
    }
#define RUN(name) run_case(#name, name, name##_other)

static void run_case(const char *name, long long (*blocks)(pthread_t), void *(*other)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, other, NULL) == 0);
    sem_wait(&started);
    report(name, blocks(thread));
    if (strcmp(name, "on_join") != 0)
        pthread_join(thread, NULL);
}

#define LOCK pthread_mutex_lock(&plain_mutex)
#define UNLOCK pthread_mutex_unlock(&plain_mutex)
#define RW_UNLOCK pthread_rwlock_unlock(&table_lock)
CASE(on_mutex, LOCK, UNLOCK, LOCK == 0, UNLOCK)
CASE(on_clocklock, LOCK, UNLOCK,
     pthread_mutex_clocklock(&plain_mutex, CLOCK_MONOTONIC, in_us(CLOCK_MONOTONIC, 9000000)) == 0,
     UNLOCK)
CASE(on_c11, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex), mtx_lock(&c11_mutex) == thrd_success, )
CASE(on_dead_owner, pthread_mutex_lock(&robust_mutex), ,
     pthread_mutex_lock(&robust_mutex) == EOWNERDEAD, pthread_mutex_unlock(&robust_mutex))
CASE(on_reading, pthread_rwlock_wrlock(&table_lock), RW_UNLOCK,
     pthread_rwlock_rdlock(&table_lock) == 0, RW_UNLOCK)
CASE(on_writing, pthread_rwlock_rdlock(&table_lock), RW_UNLOCK,
     pthread_rwlock_timedwrlock(&table_lock, in_us(CLOCK_REALTIME, 9000000)) == 0, RW_UNLOCK)
CASE(on_condition, , ,
     LOCK == 0 && pthread_cond_timedwait(&work_ready, &plain_mutex,
                                         in_us(CLOCK_REALTIME, HOLD_US)) == ETIMEDOUT,
     UNLOCK)
CASE(on_semaphore, , sem_post(&tokens), sem_wait(&tokens) == 0, )
CASE(on_barrier, , pthread_barrier_wait(&meeting), pthread_barrier_wait(&meeting) <= 0, )
CASE(on_join, , , pthread_join(other, NULL) == 0, )

NAMED void uncontended(void) {
    for (int i = 0; i < 1000; i++) {
        CHECK(LOCK == 0 && UNLOCK == 0);
        CHECK(pthread_rwlock_rdlock(&table_lock) == 0 && RW_UNLOCK == 0);
        CHECK(sem_post(&tokens) == 0 && sem_wait(&tokens) == 0);
    }
}

static void *cancelled_with_a_token(void *unused) {
    pthread_cancel(pthread_self());
    sem_wait(&tokens);
    return unused;
}

static void keeps_semantics(void) {
    CHECK(pthread_mutex_lock(&robust_mutex) == ENOTRECOVERABLE);
    CHECK(pthread_mutex_lock(&robust_mutex) == ENOTRECOVERABLE);
    pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    CHECK(pthread_mutex_lock(&checking) == 0 && pthread_mutex_lock(&checking) == EDEADLK);
    pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_lock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == 0 && pthread_mutex_unlock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == EPERM);
    CHECK(pthread_mutex_clocklock(&plain_mutex, CLOCK_BOOTTIME, &deadline) == EINVAL);

    const struct timespec bad = {0, -1};
    pthread_t thread;
    void *result;
    sem_post(&tokens);
    CHECK(sem_timedwait(&tokens, &bad) == -1 && errno == EINVAL);
    CHECK(pthread_create(&thread, NULL, cancelled_with_a_token, NULL) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    CHECK(sem_trywait(&tokens) == 0);
}

static void locks(void) {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust_mutex, &robust);
    mtx_init(&c11_mutex, mtx_plain);
    pthread_barrier_init(&meeting, NULL, 2);
    RUN(on_mutex), RUN(on_clocklock), RUN(on_c11), RUN(on_dead_owner), RUN(on_reading);
    RUN(on_writing), RUN(on_condition), RUN(on_semaphore), RUN(on_barrier), RUN(on_join);
    uncontended();
    keeps_semantics();
}

static long long pool_start;
NAMED void *pool_worker(void *unused) {
    LOCK;
    pool_start = monotonic_ns();
    sem_post(&started);
    for (;;)
        pthread_cond_wait(&work_ready, &plain_mutex);
    return unused;
}

static pthread_t start_pool(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, pool_worker, NULL) == 0);
    sem_wait(&started);
    usleep(5 * HOLD_US);
    return thread;
}

static void exits(void) {
    start_pool();
    report("pool_worker", monotonic_ns() - pool_start);
}

static void killed(void) {
    exits();
    raise(SIGKILL);
}

static void cancels(void) {
    const pthread_t thread = start_pool();
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    report("pool_worker", monotonic_ns() - pool_start);
    usleep(2 * HOLD_US);
}

static void pauses(void) {
    start_pool();
    prof_pause();
    const long long pause_start = monotonic_ns();
    usleep(3 * HOLD_US);
    pool_start += monotonic_ns() - pause_start;
    prof_resume();
    report("pool_worker", monotonic_ns() - pool_start);
}

NAMED void reads_zeros(void) {
    static char zeros[1 << 20];
    FILE *file = fopen("/dev/zero", "r");
    for (const double end = thread_cpu() + 0.2; thread_cpu() < end;)
        CHECK(read(fileno(file), zeros, sizeof zeros) > 0);
}

NAMED void sleeps_unseen(void) {
    const struct timespec time = {0, 2 * HOLD_US * 1000};
    syscall(SYS_nanosleep, &time, NULL);
}

NAMED void waits_for_child(void) {
    const long long start = monotonic_ns();
    CHECK(wait(NULL) > 0);
    report("waits_for_child", monotonic_ns() - start);
}

static sigjmp_buf timeout;
static void on_alarm(int signal) {
    siglongjmp(timeout, signal);
}

NAMED void jumps_out(void) {
    const long long start = monotonic_ns();
    signal(SIGALRM, on_alarm);
    ualarm(2 * HOLD_US, 0);
    if (sigsetjmp(timeout, 1) == 0)
        pause();
    report("jumps_out", monotonic_ns() - start);
}

static void mixed(void) {
    const long long start = monotonic_ns();
    if (fork() == 0) {
        usleep(2 * HOLD_US);
        _exit(0);
    }
    waits_for_child();
    jumps_out();
    reads_zeros();
    sleeps_unseen();
    burn(0.1);
    report("main", monotonic_ns() - start);
    report("pid", getpid());
}

NAMED void many_locks(void) {
    static const struct timespec past;
    sem_t *semaphores = calloc(6000, sizeof(sem_t));
    for (int i = 0; i < 6000; i++)
        CHECK(sem_init(&semaphores[i], 0, 0) == 0 && sem_timedwait(&semaphores[i], &past) == -1);
}

int main(int argc, char **argv) {
    sem_init(&tokens, 0, 0);
    sem_init(&started, 0, 0);
    SCENARIO(locks);
    SCENARIO(exits);
    SCENARIO(killed);
    SCENARIO(cancels);
    SCENARIO(pauses);
    SCENARIO(mixed);
    SCENARIO(many_locks);
    return 2;
}
