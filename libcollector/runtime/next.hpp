// Calls the definition that an interposer hides.
#pragma once

#include <atomic>
#include <dlfcn.h>

namespace prof::collector {

/// Declare one with `PROF_NEXT`. It is looked up at its first use; where that could be in a signal
/// handler or a vfork child, call `get` at start-up.
template <class Function>
class Next {
public:
    explicit constexpr Next(const char *name) : name_(name) {}

    Function *get() {
        Function *function = function_.load(std::memory_order_relaxed);
        if (__builtin_expect(function == nullptr, 0)) {
            function = reinterpret_cast<Function *>(dlsym(RTLD_NEXT, name_));
            function_.store(function, std::memory_order_relaxed);
        }
        return function;
    }

    template <class... Arguments>
    auto operator()(Arguments... arguments) {
        return get()(arguments...);
    }

private:
    const char *name_;
    std::atomic<Function *> function_{nullptr};
};

template <class... Functions>
void look_up(Next<Functions> &...functions) {
    (functions.get(), ...);
}

} // namespace prof::collector

/// Defines `next_NAME`, callable like the function `NAME`.
#define PROF_NEXT(name) constinit ::prof::collector::Next<decltype(::name)> next_##name(#name)
