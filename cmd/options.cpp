#include "options.hpp"

#include "base/error.hpp"
#include "base/typed_values.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <fmt/format.h>

namespace prof {

std::string alternatives(const std::vector<std::string> &words) {
    std::string text;
    for (size_t index = 0; index < words.size(); index++)
        text += (index == 0 ? "" : index + 1 < words.size() ? ", " : " or ") + words[index];
    return text;
}

struct Options::State {
    CLI::App app;
    std::string command, heading, examples;
    std::string group = "Options";
    Arguments positionals;

    void add(CLI::Option *option) { option->group(group)->trigger_on_parse(); }

    [[noreturn]] void reject(const std::string &cause) const {
        throw Error(fmt::format("{}; `prof {} --help` lists the options", cause, command));
    }

    /// CLI11 hands back unknown options among the positionals, and `--` with them.
    void take_positionals() {
        bool options_ended = false;
        for (std::string &word : app.remaining()) {
            if (!options_ended && word == "--") {
                options_ended = true;
                continue;
            }
            if (!options_ended && word.size() > 1 && word[0] == '-')
                reject(fmt::format("unknown option {}", word));
            options_ended |= app.get_prefix_command();
            positionals.push_back(std::move(word));
        }
    }

    void print_help() const {
        fmt::print("{}\n", heading);
        CLI::Formatter formatter;
        formatter.column_width(36);
        fmt::print("{}\nExamples:\n{}\n", formatter.make_groups(&app, CLI::AppFormatMode::Normal),
                   examples.substr(0, examples.find_last_not_of('\n') + 1));
    }
};

Options::Options(std::string command, std::string usage, std::string summary, std::string examples)
    : state_(std::make_unique<State>()) {
    state_->heading = fmt::format("{}\n\nUsage: prof {} {}", summary, command, usage);
    state_->command = std::move(command);
    state_->examples = std::move(examples);
    state_->app.allow_extras();
    state_->app.set_help_flag("-h,--help", "Print this help")->group(state_->group);
}

Options::~Options() = default;

const std::string &Options::command() const {
    return state_->command;
}

void Options::group(std::string title) {
    state_->group = std::move(title);
}

void Options::flag(const std::string &names, const std::string &help,
                   std::function<void()> on_use) {
    state_->add(state_->app.add_flag_callback(names, std::move(on_use), help));
}

void Options::flag(const std::string &names, const std::string &help, bool &is_given) {
    flag(names, help, [&is_given] { is_given = true; });
}

void Options::value(const std::string &names, const std::string &placeholder,
                    const std::string &help, OnValue on_value) {
    const auto callback = [name = names.substr(names.rfind(',') + 1),
                           on_value = std::move(on_value)](const CLI::results_t &values) {
        try {
            on_value(values.back());
        } catch (const Error &error) {
            throw Error(fmt::format("{}: {}", name, error.what()));
        }
        return true;
    };
    state_->add(state_->app.add_option(names, CLI::callback_t(callback), help)
                    ->type_name(placeholder)
                    ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast));
}

void Options::value(const std::string &names, const std::string &placeholder,
                    const std::string &help, std::string &text) {
    value(names, placeholder, help, [&text](const std::string &given) { text = given; });
}

void Options::choice(const std::string &names, std::vector<std::string> words,
                     const std::string &help, std::function<void(size_t)> on_choice) {
    const std::string placeholder = CLI::detail::join(words, "|");
    value(names, placeholder, help,
          [words = std::move(words), on_choice = std::move(on_choice)](const std::string &text) {
              const auto found = std::ranges::find(words, normalized_word(text));
              if (found == words.end())
                  throw Error(
                      fmt::format("'{}' is not one of {}", text, CLI::detail::join(words, ", ")));
              on_choice(static_cast<size_t>(found - words.begin()));
          });
}

void Options::stop_at_first_positional() {
    state_->app.prefix_command();
}

bool Options::parse(const Arguments &arguments) {
    try {
        state_->app.parse(Arguments(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp &) {
        state_->print_help();
        return false;
    } catch (const CLI::ParseError &error) {
        state_->reject(error.what());
    }
    state_->take_positionals();
    return true;
}

const Arguments &Options::positionals() const {
    return state_->positionals;
}

} // namespace prof
