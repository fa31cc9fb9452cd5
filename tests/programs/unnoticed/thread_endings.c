/* Threads that start and end in every way. Main leaves first. */
#include "burn.h"
#include <pthread.h>
#include <threads.h>

NAMED int c11_work(void *unused) {
    burn(0.15);
    return unused == NULL ? 7 : 0;
}

NAMED void *exiting_work(void *value) {
    burn(0.15);
    pthread_exit(value);
}

NAMED void *cancelled_work(void *unused) {
    burn(0.15);
    pause();
    return unused;
}

static void *spin_until_cancelled(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        KEEP_FRAME();
    return unused;
}

NAMED void *outliving_work(void *main_thread) {
    CHECK(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
    pthread_setname_np(pthread_self(), "survivor");
    burn(0.15);
    print_ok();
    return NULL;
}

int main(void) {
    static pthread_t main_thread;
    thrd_t c11;
    pthread_t thread;
    int result;
    void *value;
    CHECK(thrd_create(&c11, c11_work, NULL) == thrd_success);
    CHECK(thrd_join(c11, &result) == thrd_success && result == 7);
    CHECK(!pthread_create(&thread, NULL, exiting_work, &result));
    CHECK(!pthread_join(thread, &value) && value == &result);
    CHECK(!pthread_create(&thread, NULL, cancelled_work, NULL) && !pthread_cancel(thread));
    CHECK(!pthread_join(thread, &value) && value == PTHREAD_CANCELED);
    for (int i = 0; i < 20; i++) {
        CHECK(!pthread_create(&thread, NULL, spin_until_cancelled, NULL));
        usleep(1000);
        CHECK(!pthread_cancel(thread) && !pthread_join(thread, NULL));
    }
    main_thread = pthread_self();
    CHECK(!pthread_create(&thread, NULL, outliving_work, &main_thread));
    pthread_exit(NULL);
}
