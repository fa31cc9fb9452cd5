// Turns the stack ids of one image into the stacks of the profile.
#pragma once

#include "load/python_code.hpp"
#include "load/restored_frames.hpp"
#include "store/frame_tree.hpp"

namespace prof::experiment {

/// Code that a program generated and named through the API. An address can be reused, so what it
/// means depends on the time.
class CodeHistory {
public:
    /// `addresses` are those that will be asked for, ascending.
    CodeHistory(const Recording &recording, const Lineage &lineage, const ImageNode &image,
                std::vector<uint64_t> addresses);

    bool covers(uint64_t address) const { return !history_of(address).empty(); }

    /// None if nothing was loaded there then. Without a time, the last name that it had.
    LocationId location(uint64_t address, std::optional<int64_t> time, CodeTables &code,
                        Profile &profile);

private:
    struct Load {
        format::CodeLoadRecord record;
        std::string_view tail;
        int64_t loaded = 0, unloaded = INT64_MAX;
        bool is_kept = false; ///< Whether the profile has its machine code.
    };
    struct Meaning {
        size_t load;
        LocationId location;
    };

    size_t index_of(uint64_t address) const;
    const std::vector<Meaning> &history_of(uint64_t address) const {
        return histories_[index_of(address)];
    }
    void read_loads(const Recording &recording, const Lineage &lineage, const ImageNode &image);

    std::vector<uint64_t> addresses_;
    std::vector<Load> loads_;                     ///< By time.
    std::vector<std::vector<Meaning>> histories_; ///< For each address, by time.
};

class ImageStacks {
public:
    ImageStacks(const Recording &recording, const Lineage &lineage, const ImageNode &image,
                const ImageModules &modules, CodeTables &code, Profile &profile);

    /// Without the collector's own frames. Never none. `time` is none for a sum over time.
    StackId stack(uint32_t id, std::optional<int64_t> time);
    /// The same, but a sample that was taken in the collector's own code is `<collector>`.
    StackId sample_stack(uint32_t id, int64_t time);

    /// Ids below this count are dense.
    size_t id_count() const { return tree_.leaves.size(); }
    /// Whether any stack's meaning depends on the time.
    bool has_history() const { return has_history_; }

private:
    enum class Meaning : uint8_t { fixed, collector, by_time, redundant };

    void place_frames(const ImageModules &modules, const CodeTables::KnownModule *generator,
                      PythonCode python);
    StackId descend(StackId parent, FrameTree::Node node, LocationId location);
    StackId stack_by_time(uint32_t node, std::optional<int64_t> time);
    StackId stand_in_stack(const char *name) { return code_.stack({}, code_.stand_in(name)); }

    CodeTables &code_;
    Profile &profile_;
    const FrameTree tree_;
    CodeHistory history_;
    const RestoredFrames restored_;
    bool has_history_ = false;
    // For each frame.
    std::vector<Meaning> meanings_;
    std::vector<LocationId> locations_; ///< None for the collector, and for unnamed generated code.
    // For each node.
    std::vector<StackId> stacks_;
    std::vector<StackId> sample_stacks_; ///< By id, as far as they have been asked for.
    std::vector<bool> depends_on_time_;
    std::vector<FrameTree::Node> path_; ///< Scratch space.
};

} // namespace prof::experiment
