// Numbers the nodes of a tree that grows, by their parent and their label. Most nodes have few
// children, made at about the same time, so a short list finds them without a hash table's cache
// misses.
#pragma once

#include "base/key_index.hpp"

namespace prof {

class ChildIndex {
public:
    static constexpr uint32_t none = UINT32_MAX;

    /// Counts from 0, so a result equal to the `size()` before the call means a new node. Parents
    /// are numbered with few gaps, or are `none`.
    uint32_t number(uint32_t parent, uint32_t label) {
        const uint32_t list = parent + 1;
        while (list >= newest_.size())
            newest_.push_back(none);
        unsigned listed = 0;
        for (uint32_t node = newest_[list]; node != none; node = nodes_[node].older, listed++)
            if (nodes_[node].label == label)
                return node;
        if (listed < longest_list)
            return newest_[list] = add({label, newest_[list]});
        const uint32_t place = unlisted_places_.number(parent, label);
        if (place == unlisted_.size())
            unlisted_.push_back(add({label, none}));
        return unlisted_[place];
    }

    uint32_t find(uint32_t parent, uint32_t label) const {
        const uint32_t list = parent + 1;
        for (uint32_t node = list < newest_.size() ? newest_[list] : none; node != none;
             node = nodes_[node].older)
            if (nodes_[node].label == label)
                return node;
        const uint32_t place = unlisted_places_.find(uint64_t{parent} << 32 | label);
        return place != KeyIndex::none ? unlisted_[place] : none;
    }

    /// Takes time for its nodes alone. `parents` has those of them all.
    void clear(const auto &parents) {
        for (const auto parent : parents)
            if (parent.index + 1 < newest_.size())
                newest_[parent.index + 1] = none;
        nodes_.clear();
        unlisted_.clear();
        unlisted_places_ = {};
    }

    size_t size() const { return nodes_.size(); }
    uint32_t label(uint32_t node) const { return nodes_[node].label; }

private:
    static constexpr unsigned longest_list = 3;

    struct Node {
        uint32_t label, older;
    };

    uint32_t add(Node node) {
        nodes_.push_back(node);
        return static_cast<uint32_t>(nodes_.size() - 1);
    }

    std::vector<Node> nodes_;
    std::vector<uint32_t> newest_; ///< Of each parent's listed children; the roots' come first.
    KeyIndex unlisted_places_;
    std::vector<uint32_t> unlisted_;
};

} // namespace prof
