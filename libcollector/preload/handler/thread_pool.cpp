#include "preload/handler/thread_pool.hpp"

#include "arch/registers.hpp"
#include "base/arena.hpp"
#include "base/kernel.hpp"

#include <bit>
#include <sys/mman.h>

namespace prof::collector {
namespace {

// The head's page number below a count of changes, so that a stale head never compares equal.
constexpr unsigned page_bits = std::countr_zero(arch::page_bytes);
constexpr unsigned page_number_bits = arch::user_address_bits - page_bits;
std::atomic<uint64_t> free_threads;
std::atomic<PooledThread *> mapped_threads;

PooledThread *thread_in(uint64_t head) {
    return reinterpret_cast<PooledThread *>((head & ((uint64_t{1} << page_number_bits) - 1))
                                            << page_bits);
}

uint64_t head_after(uint64_t head, PooledThread *thread) {
    return ((head >> page_number_bits) + 1) << page_number_bits |
           reinterpret_cast<uintptr_t>(thread) >> page_bits;
}

PooledThread *map_thread() {
    const size_t below = arch::kernel_page_bytes() + signal_stack_bytes;
    const size_t bytes = below + sizeof(PooledThread);
    auto *pages = static_cast<char *>(map_pages(bytes));
    if (pages == nullptr)
        return nullptr;
    kernel::call(SYS_mprotect, pages, arch::kernel_page_bytes(), PROT_NONE);
    auto *thread = reinterpret_cast<PooledThread *>(pages + below);
    thread->next_mapped = mapped_threads; // A write, as a read would fault the page in twice.
    while (!mapped_threads.compare_exchange_weak(thread->next_mapped, thread)) {
    }
    return thread;
}

} // namespace

ThreadLocalsPlace thread_locals_above;

PooledThread *all_threads() {
    return mapped_threads;
}

PooledThread *acquire_thread() {
    uint64_t head = free_threads;
    while (PooledThread *thread = thread_in(head))
        if (free_threads.compare_exchange_weak(head, head_after(head, thread->next_free)))
            return thread;
    return map_thread();
}

void release_thread(PooledThread *thread) {
    auto *bytes = reinterpret_cast<char *>(&thread->state);
    for (size_t i = 0; i < offsetof(ThreadState, slots); i++)
        bytes[i] = 0;
    thread->argument = nullptr; // The search for leaks follows it.
    uint64_t head = free_threads;
    do
        thread->next_free = thread_in(head);
    while (!free_threads.compare_exchange_weak(head, head_after(head, thread)));
}

} // namespace prof::collector
