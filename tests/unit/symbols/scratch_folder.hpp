#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

struct ScratchFolder {
    ScratchFolder() { path = mkdtemp(path.data()); }
    ~ScratchFolder() { run("rm -rf \"$PWD\""); }

    /// Whether the shell command succeeds in the folder.
    bool run(const std::string &command) const {
        return std::system(("cd " + path + " && " + command).c_str()) == 0;
    }
    std::string read(const std::string &name) const {
        return (std::stringstream() << std::ifstream(path + "/" + name).rdbuf()).str();
    }
    void write(const std::string &name, const std::string &bytes) const {
        std::ofstream(path + "/" + name) << bytes;
    }

    std::string path = "/tmp/prof-symbols-XXXXXX";
};
