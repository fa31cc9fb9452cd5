// The subcommands of `prof` and their options. It hides CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace prof {

using Arguments = std::vector<std::string>;

/// Each takes the words after its name and returns the exit status. It may throw `Error`.
int run_and_report(const Arguments &arguments);
int run_collect(const Arguments &arguments);
int run_display(const Arguments &arguments);
int run_compare(const Arguments &arguments);
int run_trend(const Arguments &arguments);
int run_import(const Arguments &arguments);

/// `a, b or c`, for a message.
std::string alternatives(const std::vector<std::string> &words);

/// `names` is a list such as `-o,--output`. Callbacks run in the order of the command line, once
/// for each use; an `Error` that one throws gets the option's name in front.
class Options {
public:
    using OnValue = std::function<void(const std::string &)>;

    /// `usage` is what follows `prof COMMAND` in the help, and `examples` ends it.
    Options(std::string command, std::string usage, std::string summary, std::string examples);
    ~Options();

    const std::string &command() const;

    /// Starts a heading in the help for the options that follow.
    void group(std::string title);

    void flag(const std::string &names, const std::string &help, std::function<void()> on_use);
    void flag(const std::string &names, const std::string &help, bool &is_given);
    void value(const std::string &names, const std::string &placeholder, const std::string &help,
               OnValue on_value);
    void value(const std::string &names, const std::string &placeholder, const std::string &help,
               std::string &text);
    /// One of `words`, in any letter case. The callback gets its index.
    void choice(const std::string &names, std::vector<std::string> words, const std::string &help,
                std::function<void(size_t)> on_choice);

    /// The first word that is no option, and all after it, are positionals.
    void stop_at_first_positional();

    /// False if it printed the help instead. Throws a one-line `Error`.
    bool parse(const Arguments &arguments);
    /// The words that are neither options nor their values.
    const Arguments &positionals() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace prof
