// The `/tmp/perf-PID.map` files in which JIT compilers name their code.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>

namespace prof {

class PerfMap {
public:
    struct Entry {
        uint64_t start = 0, end = 0;
        std::string name;      ///< Short, and the same for every tier of one function.
        std::string full_name; ///< With its source position or signature.
        std::string file;
        uint32_t line = 0;
    };

    /// Skips lines that it cannot read. Later entries win.
    explicit PerfMap(std::string_view text);
    PerfMap(PerfMap &&) = default;
    PerfMap &operator=(PerfMap &&) = default;

    /// Null where no entry covers the address.
    const Entry *find(uint64_t address) const;

private:
    void add(Entry entry);

    std::deque<Entry> entries_;
    std::map<uint64_t, const Entry *> pieces_; ///< Each reaches to the next; null is a gap.
};

} // namespace prof
