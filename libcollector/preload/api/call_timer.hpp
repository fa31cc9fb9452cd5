// What the API and `--calls`, which is in another library, need from each other.
#pragma once

#include "format/regions.hpp"
#include "preload/handler/log.hpp"
#include "preload/runtime/kind.hpp"

#include <span>

namespace prof::collector {

/// Each function runs inside a `Hook`.
struct CallTimer {
    /// Bring the times up to date, and leave out the collector's work between the two.
    void (*stop)(ThreadState &thread);
    void (*restart)(ThreadState &thread);

    /// These run between the two above. Instances nest, and each sees what was counted within it.
    void (*open_instance)(ThreadState &thread);
    /// How many rows the innermost instance has.
    size_t (*instance_rows)(ThreadState &thread);
    /// Writes them as the tail of an `InstanceDetailRecord`.
    void (*write_rows)(ThreadState &thread, int64_t *rows);
    void (*close_instance)(ThreadState &thread);
    std::span<const format::MetricDescription> instance_metrics;
};

inline void warn_of_dropped_calls() {
    writer.warn("region-calls-dropped",
                "there was no room for the call counts of some instances of regions");
}

/// Null without `--calls`.
extern PROF_EXPORT std::atomic<const CallTimer *> call_timer;

/// Added to after anything that every thread's hooks must notice, such as a pause by the API.
extern PROF_EXPORT std::atomic<uint64_t> process_changes;

/// A `Hook` whose own time is in no call's time.
class ApiHook : public Hook {
public:
    ApiHook() : timer_(thread() != nullptr ? call_timer.load() : nullptr) {
        if (timer_ != nullptr)
            timer_->stop(*thread());
    }
    ~ApiHook() {
        if (timer_ != nullptr)
            timer_->restart(*thread());
    }

    const CallTimer *timer() const { return timer_; }

private:
    const CallTimer *timer_;
};

} // namespace prof::collector
