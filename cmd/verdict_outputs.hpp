// Where a command that gives a verdict writes it, and in which formats.
#pragma once

#include "base/error.hpp"
#include "gate.hpp"
#include "output.hpp"
#include "output/comparison/wording.hpp"

#include <csignal>
#include <fmt/format.h>
#include <span>

namespace prof {

/// A `Format` has a `name`, an `extension` and a function `write`. The first is the default.
template <class Format>
class VerdictOutputs {
public:
    explicit VerdictOutputs(std::span<const Format> formats) : formats_(formats) {}

    /// `also_help` is that of `--also`. This object must outlive the parsing.
    void add_options(Options &options, const std::string &also_help) {
        options.group("Output");
        std::vector<std::string> names;
        for (const Format &format : formats_)
            names.emplace_back(format.name);
        options.choice("--format", names, "Default: by the extension of -o, or else text",
                       [this](size_t choice) { chosen_ = &formats_[choice]; });
        options.flag("--json", "The same as --format json",
                     [this] { chosen_ = format_for(".json"); });
        options.value("-o,--output", "FILE", "Write to this file", path_);
        options.value("--also", "FILE", also_help, [this](const std::string &path) {
            if (!format_for(path))
                throw Error("the name must end in " + extensions());
            further_paths_.push_back(path);
        });
    }

    /// As `check_output_path`.
    void check(const Arguments &inputs) const {
        for (const std::string &path : further_paths_)
            check_output_path(path, inputs);
        check_output_path(path_, inputs);
    }

    /// Returns the exit status.
    int write(const auto &result, compare::Outcome outcome) const {
        // A reader that leaves early must not change the exit status.
        std::signal(SIGPIPE, SIG_IGN);
        const auto write_to = [&](const std::string &path, const Format *format) {
            write_output(path, [&](std::ostream &out) {
                (format ? *format : formats_.front()).write(result, screen_of(path), out);
            });
        };
        for (const std::string &path : further_paths_)
            write_to(path, format_for(path));
        write_to(path_, chosen_ ? chosen_ : format_for(path_));
        if (is_file_path(path_))
            print_message(fmt::format("{}: {}", name_of(outcome), reason(result)));
        return exit_status_for(outcome);
    }

private:
    const Format *format_for(std::string_view path) const {
        for (const Format &format : formats_)
            if (has_extension(path, format.extension))
                return &format;
        return nullptr;
    }

    std::string extensions() const {
        std::vector<std::string> known;
        for (const Format &format : formats_)
            if (!format.extension.empty())
                known.emplace_back(format.extension);
        return alternatives(known);
    }

    std::span<const Format> formats_;
    const Format *chosen_ = nullptr; ///< For `path_`; null to go by its extension.
    std::string path_;               ///< Empty for standard output.
    Arguments further_paths_;
};

} // namespace prof
