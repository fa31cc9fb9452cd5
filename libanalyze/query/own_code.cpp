#include "query/own_code.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/wording.hpp"
#include "model/python.hpp"
#include "query/go_library.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <set>
#include <unordered_map>

namespace prof {
namespace {

// Not all of /usr: containers often build in /usr/src/app, and install to /usr/local/bin.
constexpr std::string_view system_folders[] = {"/bin/",
                                               "/sbin/",
                                               "/lib/",
                                               "/lib32/",
                                               "/lib64/",
                                               "/usr/bin/",
                                               "/usr/sbin/",
                                               "/usr/include/",
                                               "/usr/lib",
                                               "/usr/share/",
                                               "/usr/src/debug/",
                                               "/usr/src/rustc-",
                                               "/usr/local/include/",
                                               "/usr/local/lib",
                                               "/usr/local/go/",
                                               "/usr/local/cuda",
                                               "/opt/rh/",
                                               "/opt/intel/",
                                               "/opt/nvidia/",
                                               "/opt/rocm",
                                               "/opt/conda/",
                                               "/nix/store/",
                                               "/gnu/store/",
                                               "/rustc/",
                                               "/rust/deps/"};

/// Toolchains and package managers, wherever they are installed or were built.
constexpr std::string_view package_folders[] = {
    "/include/c++/",     "/lib/gcc/",
    "/lib/clang/",       "/sysroot/",
    "/sysdeps/",         "/libgcc/",
    "/libstdc++-v3/",    "/rustlib/",
    "library/core/src/", "library/alloc/src/",
    "library/std/src/",  "cargo/registry/",
    "cargo/git/",        "/registry/src/index.crates.io-",
    "/pkg/mod/",         "/.conan/",
    "/.conan2/",         "/vcpkg_installed/",
    "/vcpkg/installed/", "/vcpkg/buildtrees/",
    "/_deps/",           "/.cache/CPM/",
    "/site-packages/",   "/dist-packages/",
    "/node_modules/",    "/opt/spack/",
    "/spack-stage/",     "/.pixi/",
    "/.conda/",          "/miniconda3/",
    "/anaconda3/",       "/miniforge3/",
    "/micromamba/",      "/.linuxbrew/",
    "/lib/python3.",     "/lib64/python3.",
    "<frozen "};

/// By the start of their names, for a copy in another folder and for a report without folders.
constexpr std::string_view runtime_modules[] = {
    "[kernel]", "[vdso]", "linux-vdso", "ld-linux", "ld-musl", "libc.so", "libm.so", "libmvec.so",
    "libpthread.so", "libdl.so", "librt.so", "libgcc_s.so", "libstdc++.so", "libc++.so",
    "libc++abi.so", "libgomp.so", "libomp.so", "libgfortran.so", "libstd-", "libprof.so",
    "libprof-", "libprof_",
    // The files behind those names, before glibc 2.34.
    "libc-2.", "libm-2.", "libpthread-2.", "libdl-2.", "librt-2.", "ld-2."};

constexpr std::string_view cpp_library_scopes[] = {
    "std::", "__gnu_cxx::", "__cxxabiv1::", "boost::", "benchmark::", "testing::"};
constexpr std::string_view rust_library_scopes[] = {"std::", "core::", "alloc::", "hashbrown::"};

bool starts_with_any(std::string_view text, std::span<const std::string_view> starts) {
    return std::ranges::any_of(starts,
                               [&](std::string_view start) { return text.starts_with(start); });
}

bool is_library_path(std::string_view path) {
    return starts_with_any(path, system_folders) ||
           std::ranges::any_of(package_folders, [&](std::string_view folder) {
               return path.find(folder) != path.npos;
           });
}

/// A bare `python` outside of `bin` is in CPython's own build folder.
bool is_installed_interpreter(std::string_view path) {
    const std::string name = base_name(path);
    return is_interpreter_file(name) && (name != "python" || path.ends_with("/bin/python"));
}

bool is_rust_library_name(std::string_view name) {
    if (!name.starts_with('<'))
        return starts_with_any(name, rust_library_scopes) || name.starts_with("__rust") ||
               name.starts_with("__rdl_");
    // A type that has no path is built in or a parameter, so that the trait tells.
    const size_t trait = name.find(" as "), path = name.find("::");
    if (trait < path)
        return starts_with_any(name.substr(trait + std::size(" as ") - 1), rust_library_scopes);
    const size_t start = name.find_last_of("<&[( ", path);
    return starts_with_any(name.substr(start + 1), rust_library_scopes);
}

/// All that there is to go by without debug data.
bool is_library_name(std::string_view full_name) {
    if (full_name.ends_with("@plt") || full_name.starts_with("_Py") || full_name == "_start" ||
        full_name.starts_with("__libc_"))
        return true;
    if (full_name.starts_with('<') || full_name.find('(') == full_name.npos ||
        full_name.find("::<") < full_name.find('('))
        return is_rust_library_name(full_name);
    // A template's name follows its return type.
    size_t start = 0;
    for (size_t at = 0, depth = 0; at < full_name.size(); at++) {
        const char letter = full_name[at];
        if (depth == 0 && (letter == '(' || full_name.substr(at).starts_with("operator")))
            break;
        depth += letter == '<';
        depth -= letter == '>' && depth > 0;
        start = letter == ' ' && depth == 0 ? at + 1 : start;
    }
    return starts_with_any(full_name.substr(start), cpp_library_scopes);
}

/// Many functions share a file and a module, so each path is looked at once.
class PathOrigins {
public:
    struct Traits {
        bool is_library = false, is_chosen = false;
    };

    void add(std::string_view path) {
        if (const auto [found, is_new] = traits_.try_emplace(path); is_new)
            found->second.is_library = is_library_path(path) ||
                                       starts_with_any(base_name(path), runtime_modules) ||
                                       is_installed_interpreter(path);
    }

    /// A conda or virtual environment can be anywhere, and has its native packages beside Python's.
    void add_environments() {
        std::set<std::string_view> folders;
        for (const auto &entry : traits_)
            if (const size_t at = entry.first.find("/lib/python3."); at != entry.first.npos)
                folders.insert(entry.first.substr(0, at + std::size("/lib")));
        for (const std::string_view folder : folders)
            for (auto &[path, traits] : traits_)
                traits.is_library |= path.starts_with(folder) && path.find(".so") != path.npos;
    }

    void choose(const std::string &pattern) try {
        std::vector<std::string> texts;
        for (const auto &entry : traits_)
            texts.insert(texts.end(), {std::string(entry.first), base_name(entry.first)});
        std::vector<const char *> pointers;
        for (const std::string &text : texts)
            pointers.push_back(text.c_str());
        const std::vector<bool> matches = match_pattern(pattern, pointers);
        for (size_t index = 0; auto &[path, traits] : traits_) {
            traits.is_chosen |= !path.empty() && (matches[index] || matches[index + 1]);
            index += 2;
        }
    } catch (const Error &error) {
        throw Error(fmt::format("--own-code: {}", error.what()));
    }

    Traits operator[](std::string_view path) const { return traits_.at(path); }

private:
    std::unordered_map<std::string_view, Traits> traits_;
};

struct CodePlace {
    std::string_view full_name, module, file;
};

std::vector<Origin> origins_of_places(const std::vector<CodePlace> &places,
                                      const std::vector<std::string> &own_code) {
    PathOrigins paths;
    GoLibrary go_library;
    for (const CodePlace &place : places) {
        go_library.learn(place.full_name, place.file);
        paths.add(place.module);
        paths.add(place.file);
    }
    paths.add_environments();
    for (const std::string &pattern : own_code)
        paths.choose(pattern);
    std::vector<Origin> origins;
    for (const CodePlace &place : places) {
        const PathOrigins::Traits module = paths[place.module], file = paths[place.file];
        // A module of the user's still holds what it took from headers and static libraries.
        const bool is_borrowed =
            place.file.empty() ? is_library_name(place.full_name)
                               : file.is_library || go_library.holds(place.full_name, place.file);
        const bool is_own = own_code.empty() ? !module.is_library && !is_borrowed
                                             : file.is_chosen || (module.is_chosen && !is_borrowed);
        const bool is_stand_in = place.module.empty() && place.full_name.starts_with('<');
        origins.push_back(is_stand_in ? Origin::stand_in : is_own ? Origin::own : Origin::library);
    }
    return origins;
}

/// Empty if the files have only the root in common.
std::string shared_folder(std::span<const FunctionName> functions) {
    std::optional<std::string_view> shared;
    for (const FunctionName &function : functions) {
        const std::string_view file = function.file;
        if (file.empty())
            continue;
        const std::string_view known = shared.value_or(file);
        shared = {known.begin(), std::ranges::mismatch(known, file).in1};
    }
    const size_t slash = shared.value_or("").rfind('/');
    return slash == std::string::npos ? "" : std::string(shared->substr(0, slash));
}

} // namespace

IdVector<Function, Origin> function_origins(const Profile &profile) {
    std::vector<CodePlace> places;
    for (const Function &function : profile.functions) {
        CodePlace place{function.longest_name()};
        if (function.module) {
            const Module &module = profile.modules[function.module];
            place.module = module.path.empty() ? module.name : module.path;
        }
        if (function.file)
            place.file = profile.files[function.file].path;
        places.push_back(place);
    }
    const std::vector<Origin> origins = origins_of_places(places, profile.own_code);
    return {origins.begin(), origins.end()};
}

std::vector<Origin> origins_of(std::span<const FunctionName> functions,
                               const std::vector<std::string> &own_code) {
    std::vector<CodePlace> places;
    for (const FunctionName &function : functions)
        places.push_back({function.longest_name(), function.module, function.file});
    return origins_of_places(places, own_code);
}

std::string describe_own_code(std::span<const FunctionName> own_functions, bool is_guess) {
    std::vector<std::string> modules;
    for (const FunctionName &function : own_functions)
        if (modules.empty() || modules.back() != function.module)
            modules.push_back(function.module);
    const std::string folder = shared_folder(own_functions);
    return fmt::format("{}{}{}", list_of(modules, 3), folder.empty() ? "" : ", from " + folder,
                       is_guess ? " (a guess; see --own-code)" : "");
}

std::string describe_own_code(const Profile &profile) {
    const IdVector<Function, Origin> origins = function_origins(profile);
    std::vector<FunctionName> own;
    for (const FunctionId id : profile.functions.ids())
        if (const Function &function = profile.functions[id]; origins[id] == Origin::own)
            own.push_back({.module = function.module ? profile.modules[function.module].name : "",
                           .file = function.file ? profile.files[function.file].path : ""});
    return own.empty() ? "" : describe_own_code(own, profile.own_code.empty());
}

} // namespace prof
