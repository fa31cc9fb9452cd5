// The launcher's threads beside the main one.
#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

namespace prof::launch {

/// It takes no signal, as those are for the main thread. Not joinable if it could not be started.
std::thread start_deaf_thread(std::function<void()> work);

/// Such a thread, which waits on `change` between its rounds of work until it must stop.
class BackgroundThread {
public:
    ~BackgroundThread() { stop(); }

    /// Returns whether it could.
    bool start(std::function<void()> work);
    bool is_started() const { return thread_.joinable(); }
    /// Waits for its end.
    void stop();
    /// With `mutex` held.
    bool must_stop() const { return must_stop_; }

    std::mutex mutex;
    std::condition_variable change;

private:
    bool must_stop_ = false;
    std::thread thread_;
};

} // namespace prof::launch
