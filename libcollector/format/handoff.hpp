// How a recording is handed to a new program through its environment, and taken out of it again.
// Used by the launcher and, at every exec, by the collector. Allocates nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace prof::format {

struct Handoff {
    const char *recording; ///< The absolute path of the recording file.
    const char *libraries; ///< For LD_PRELOAD: the kinds, then the collector, joined by colons.
    bool paused;           ///< Before the toggles of `Shared` are applied.
    bool is_root;          ///< The launcher's own child, which `--follow` never leaves out.
};

namespace handoff_detail {

// A variable that is overridden travels on under this prefix, so that restoring it is a matter of
// pointing past the prefix.
inline constexpr char saved_prefix[] = "PROF_SAVED_";
inline constexpr char recording_key[] = "PROF_RECORDING=";
inline constexpr char state_key[] = "PROF_STATE="; // Two flag digits, then the libraries.
inline constexpr char preload_key[] = "LD_PRELOAD=";
inline constexpr char asan_key[] = "ASAN_OPTIONS=";
// GCC's ASan runtime otherwise refuses to run behind a preloaded library.
inline constexpr char asan_option[] = "verify_asan_link_order=0";

/// What follows `prefix` in `text`, or null.
template <class Char>
Char *after(Char *text, const char *prefix) {
    for (; *prefix != '\0'; text++, prefix++)
        if (*text != *prefix)
            return nullptr;
    return text;
}

/// Joins strings into a buffer, or only measures them when there is none.
struct Joiner {
    char *buffer;
    size_t used = 0;

    template <class... Parts>
    char *join(Parts... parts) {
        char *start = buffer != nullptr ? buffer + used : nullptr;
        (append(parts), ...);
        put('\0');
        return start;
    }
    void append(const char *text) {
        while (*text != '\0')
            put(*text++);
    }
    void put(char letter) {
        if (buffer != nullptr)
            buffer[used] = letter;
        used++;
    }
};

} // namespace handoff_detail

/// How many variables `add_handoff` adds. It is even, which `take_handoff` relies on.
inline constexpr size_t handoff_variables = 4;

inline size_t count_variables(char *const *environment) {
    size_t count = 0;
    while (environment != nullptr && environment[count] != nullptr)
        count++;
    return count;
}

/// Whether `environment` already belongs to a recording, as it does under a nested `prof collect`.
inline bool has_handoff(char *const *environment) {
    for (size_t i = 0, count = count_variables(environment); i < count; i++)
        if (handoff_detail::after(environment[i], handoff_detail::recording_key) != nullptr)
            return true;
    return false;
}

/// Fills `variables` (room for `count_variables + handoff_variables + 1`) with `environment` plus
/// the handoff, whose strings go to `text`. Returns the bytes of text. With both null, it measures.
inline size_t add_handoff(const Handoff &handoff, char *const *environment, char **variables,
                          char *text) {
    using namespace handoff_detail;
    Joiner joiner{text};
    const size_t count = count_variables(environment);
    size_t end = count;
    const auto set = [&](size_t index, char *variable) {
        if (variables != nullptr)
            variables[index] = variable;
    };
    const auto prepend = [&](const char *key, const char *value) {
        for (size_t i = 0; i < count; i++) {
            if (const char *old = after(environment[i], key)) {
                set(i, joiner.join(key, value, ":", old));
                set(end++, joiner.join(saved_prefix, environment[i]));
                return;
            }
        }
        set(end++, joiner.join(key, value));
    };
    for (size_t i = 0; i < count; i++)
        set(i, environment[i]);
    prepend(preload_key, handoff.libraries);
    prepend(asan_key, asan_option);
    set(end++, joiner.join(recording_key, handoff.recording));
    set(end++, joiner.join(state_key, handoff.paused ? "1" : "0", handoff.is_root ? "1" : "0",
                           handoff.libraries));
    set(end, nullptr);
    return joiner.used;
}

/// Undoes `add_handoff` in place, in whatever order the variables now are. False if there is none.
inline bool take_handoff(char **environment, Handoff &handoff) {
    using namespace handoff_detail;
    const size_t count = count_variables(environment);
    const auto find = [&](const char *prefix, const char *key) -> char * {
        for (size_t i = 0; i < count; i++)
            if (char *rest = after(environment[i], prefix); rest && after(rest, key))
                return rest;
        return nullptr;
    };
    const char *recording = find("", recording_key);
    const char *state = find("", state_key);
    if (recording == nullptr || state == nullptr)
        return false;
    state = after(state, state_key);
    if (state[0] == '\0' || state[1] == '\0')
        return false;
    handoff = {after(recording, recording_key), state + 2, state[0] == '1', state[1] == '1'};

    char *const preload = find(saved_prefix, preload_key);
    char *const asan = find(saved_prefix, asan_key);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        char *variable = environment[i];
        if (after(variable, preload_key))
            variable = preload;
        else if (after(variable, asan_key))
            variable = asan;
        else if (after(variable, saved_prefix) || after(variable, recording_key) ||
                 after(variable, state_key))
            variable = nullptr;
        if (variable != nullptr)
            environment[kept++] = variable;
    }
    environment[kept] = nullptr;
    // Some runtimes find the auxiliary vector by walking past the end of the environment, so the
    // gap is filled with pairs that they skip.
    constexpr uintptr_t at_ignore = 1;
    for (size_t i = kept + 1; i <= count; i++)
        environment[i] = (count - i) % 2 == 1 ? reinterpret_cast<char *>(at_ignore) : nullptr;
    return true;
}

} // namespace prof::format
