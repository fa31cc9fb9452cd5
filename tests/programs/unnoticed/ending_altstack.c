/* A thread keeps its alternate stack, or its lack of one, from its start to its last destructor. */
#include "burn.h"
#include <limits.h>
#include <pthread.h>
#include <signal.h>

static const int auto_disarm = (int)(1U << 31);
static char room[1 << 16];
static pthread_key_t key;
static stack_t wanted;
static int rounds;

static void check_stack(stack_t expected) {
    stack_t found;
    CHECK(sigaltstack(NULL, &found) == 0);
    CHECK(found.ss_sp == expected.ss_sp && found.ss_flags == expected.ss_flags);
}

/* Its key is younger than the collector's, so its last round comes after the thread's recording. */
static void check_in_each_round(void *value) {
    check_stack(wanted);
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(key, value);
}

static void *keep_stack(void *unused) {
    check_stack((stack_t){.ss_flags = SS_DISABLE});
    CHECK(sigaltstack(&wanted, NULL) == 0);
    check_stack(wanted);
    pthread_setspecific(key, room);
    return unused;
}

int main(void) {
    const stack_t stacks[] = {
        {.ss_flags = SS_DISABLE}, {room, 0, sizeof room}, {room, auto_disarm, sizeof room}};
    CHECK(pthread_key_create(&key, check_in_each_round) == 0);
    for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++) {
        pthread_t thread;
        wanted = stacks[i];
        rounds = 0;
        CHECK(pthread_create(&thread, NULL, keep_stack, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0 && rounds == PTHREAD_DESTRUCTOR_ITERATIONS);
    }
    print_ok();
    return 0;
}
