#include "collect/background_thread.hpp"

#include <csignal>

namespace prof::launch {

std::thread start_deaf_thread(std::function<void()> work) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    std::thread thread;
    try {
        thread = std::thread(std::move(work));
    } catch (const std::system_error &) {
        // The caller finds that it is not joinable.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

bool BackgroundThread::start(std::function<void()> work) {
    thread_ = start_deaf_thread(std::move(work));
    return is_started();
}

void BackgroundThread::stop() {
    if (!is_started())
        return;
    {
        const std::lock_guard lock(mutex);
        must_stop_ = true;
    }
    change.notify_all();
    thread_.join();
}

} // namespace prof::launch
