// Waits on C++'s standard locks, and prints how long each function took, as JSON.
#include "burn.h"
#include <future>
#include <shared_mutex>

using namespace std::chrono;

std::mutex queue_mutex;
std::shared_mutex index_mutex;
std::atomic<int> flag;
std::promise<void> promise;

NAMED void on_mutex() {
    const std::lock_guard lock(queue_mutex);
}

NAMED void on_shared_mutex() {
    const std::shared_lock lock(index_mutex);
}

NAMED void on_atomic() {
    flag.wait(0);
    KEEP_FRAME();
}

NAMED void on_future() {
    promise.get_future().wait();
}

static void run(const char *name, void (*blocks)(), void (*release)()) {
    std::thread other([=] {
        const auto start = steady_clock::now();
        blocks();
        printf("{\"%s\": %ld}\n", name, nanoseconds(steady_clock::now() - start).count());
    });
    std::this_thread::sleep_for(200ms);
    release();
    other.join();
}

int main() {
    queue_mutex.lock();
    index_mutex.lock();
    run("on_mutex", on_mutex, [] { queue_mutex.unlock(); });
    run("on_shared_mutex", on_shared_mutex, [] { index_mutex.unlock(); });
    run("on_atomic", on_atomic, [] {
        flag = 1;
        flag.notify_one();
    });
    run("on_future", on_future, [] { promise.set_value(); });
}
