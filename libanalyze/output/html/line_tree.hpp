// Stacks merged by source line, from which the page works out every figure.
#pragma once

#include "base/key_index.hpp"
#include "model/profile.hpp"

namespace prof {

/// A line of a function. Without a function, it stands for the calls that were merged.
struct PageFrame {
    SourceLine place;
    enum Mark : uint8_t { called, inlined, tail_call } mark = called;
};

/// Numbers each distinct frame. Number 0 is the one without a function.
class PageFrames {
public:
    PageFrames() { number({}); }
    uint32_t number(PageFrame frame);
    const std::vector<PageFrame> &all() const { return frames_; }

private:
    KeyIndex places_, marked_;
    std::vector<PageFrame> frames_;
};

/// In depth-first order. Node 0 is above all roots.
struct LineTree {
    std::vector<uint32_t> parents, frames;
    IdVector<StackNode, uint32_t> node_of_stack; ///< For the stacks that rows end in.
    bool has_merged = false;
};

/// Cuts a profile's stacks down to a tree of a given size.
class LineTreeCutter {
public:
    /// No cut may ask for more than `most_nodes`.
    LineTreeCutter(const Profile &profile, size_t most_nodes);

    /// The lightest stacks lose their middle, which becomes one merged frame. Each keeps its end,
    /// so that self costs stay exact, and those ends alone may exceed `most_nodes`.
    LineTree cut(size_t most_nodes, PageFrames &frames) const;

private:
    /// None as soon as it has more than `most_nodes`.
    std::optional<LineTree> build(size_t whole_stacks, size_t most_nodes, PageFrames &frames) const;

    const Profile &profile_;
    IdVector<StackNode, bool> ends_rows_;
    /// All that lead to rows: the heaviest first, as far as a cut can keep them whole. A parent is
    /// before its children.
    std::vector<StackId> heaviest_;
};

} // namespace prof
