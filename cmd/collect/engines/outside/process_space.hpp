// What another process has mapped, over time, and walks of copies of its stacks.
#pragma once

#include "collect/engines/outside/code_files.hpp"
#include "python/weave.hpp"
#include "unwind/rule_cache.hpp"

#include <deque>
#include <set>

namespace prof::outside {

/// One file at one address.
struct LoadedModule : collector::unwind::Module {
    std::shared_ptr<CodeFile> code;
    bool is_program = false;
    bool is_prepared = false; ///< Until a walk meets it, it has only its id and bias.
};

struct CopyWalk : collector::Walk {
    size_t bytes_used = 0; ///< Of the copy, roughly.
    bool has_stack_pointers = false;
};

/// A copy is a fork: it has the same modules under the same ids, and shares their cached rules.
class ProcessSpace {
public:
    /// No `LoadedModule` has this id.
    static constexpr uint32_t kernel_module = 1;

    ProcessSpace();

    /// Replaces whatever was at its addresses. `code` is null for generated code.
    void map(const PerfMapping &mapping, std::shared_ptr<CodeFile> code, bool is_program);
    /// By an id in a frame; null for generated code and the kernel.
    const LoadedModule *module(uint32_t id) const;
    /// Those that are mapped now, perhaps repeated.
    std::vector<const LoadedModule *> modules() const;

    /// Walks the user's stack, from the copy if the sample has one, and else along its chain.
    /// `frames` and `stack_pointers` have room for `max_frames`. Generated code is read from
    /// `live_pid`, unless that is 0.
    CopyWalk walk(const PerfSample &sample, format::Unwind method, uint32_t live_pid,
                  format::Frame *frames, uintptr_t *stack_pointers) const;
    /// Null until a walk has met one.
    const collector::python::Interpreter *interpreter() const;

private:
    /// A process and its forks.
    struct Family {
        static constexpr uint32_t first_id = kernel_module + 1;

        std::deque<LoadedModule> modules;
        std::map<std::pair<const CodeFile *, uint64_t>, LoadedModule *> by_file_and_bias;
        std::unique_ptr<collector::unwind::RuleCache> rules; ///< Made for the first sample.
        std::optional<collector::python::Interpreter> interpreter;
        bool has_run = false;
        std::set<uintptr_t> thread_stack_pages; ///< From which a walk has reached a thread's root.

        bool is_on_thread_stack(uintptr_t sp) const {
            constexpr uintptr_t likely_depth = 1 << 20;
            const auto above = thread_stack_pages.lower_bound(collector::unwind::page_start(sp));
            return above != thread_stack_pages.end() && *above < sp + likely_depth;
        }
    };
    struct Range {
        uint64_t end = 0;
        LoadedModule *module = nullptr;
    };
    class View;

    /// Null outside code.
    const Range *range_at(uint64_t address) const;

    std::shared_ptr<Family> family_;
    std::map<uint64_t, Range> ranges_; ///< Of code, by start.
};

} // namespace prof::outside
