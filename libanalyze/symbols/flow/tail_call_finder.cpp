#include "symbols/flow/tail_call_finder.hpp"

#include <utility>

namespace prof {
namespace {

constexpr uint32_t anywhere = 0; ///< The node, and the function, that may lead to any other.
constexpr uint32_t any_hook = UINT32_MAX - 1, no_function = UINT32_MAX;
/// Past this many pieces, a search takes it that the goal may be reached.
constexpr size_t widest_search = 4096;

uint64_t key_of_place(uint32_t module, uint64_t address) {
    return uint64_t{module} << 48 ^ address;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

} // namespace

TailCallFinder::TailCallFinder(std::vector<Module> modules) : modules_(std::move(modules)) {
    nodes_.push_back({.function = anywhere, .is_expanded = true});
}

ModuleFlow *TailCallFinder::flow_of(uint32_t number) {
    Module &module = modules_[number];
    if (module.open)
        module.flow = std::exchange(module.open, {})();
    return module.flow;
}

uint32_t TailCallFinder::function_number(uint32_t module, std::string_view name) {
    const auto next = uint32_t(function_numbers_.size() + 1);
    return function_numbers_.try_emplace(std::to_string(module).append(" ").append(name), next)
        .first->second;
}

uint32_t TailCallFinder::node_for(uint32_t module, const Destination &destination) {
    using enum Destination::Kind;
    const ModuleFlow::Piece *piece = destination.kind == address
                                         ? modules_[module].flow->piece_at(destination.address)
                                         : nullptr;
    if (destination.kind == unknown || (destination.kind == address && !piece))
        return anywhere;
    uint32_t &node =
        destination.kind == symbol
            ? symbol_nodes_[destination.symbol]
            : address_nodes_[key_of_place(module, piece ? piece->start : ~destination.address)];
    if (node == anywhere) {
        node = uint32_t(nodes_.size());
        nodes_.push_back({piece ? function_number(module, piece->function) : no_function - 2 - node,
                          module, piece, destination});
    }
    return node;
}

void TailCallFinder::add_definitions(Node &node, bool in_modules_with_frames) {
    for (uint32_t module = 0; module < modules_.size(); module++) {
        if (modules_[module].has_frames != in_modules_with_frames || !flow_of(module))
            continue;
        for (const Destination &found : flow_of(module)->definitions_of(node.destination.symbol)) {
            node.edges.push_back({0, node_for(module, found)});
            node.may_be_hooked |= modules_[module].name.starts_with("libc.so") ||
                                  modules_[module].name.starts_with("libpthread.so");
        }
    }
}

void TailCallFinder::expand_symbol(Node &node) {
    const std::string_view symbol = node.destination.symbol;
    node.may_be_hooked = starts_with_any(symbol, {"_Zn", "_Zd"});
    add_definitions(node, true);
    if (node.edges.empty()) // There may be hundreds of others to open.
        add_definitions(node, false);
    // The frames of an OpenMP runtime are cut out of the stacks of its teams.
    if (node.edges.empty() || starts_with_any(symbol, {"GOMP_", "__kmpc_"}))
        node.edges = {{0, anywhere}};
}

void TailCallFinder::expand(Node &node) {
    if (std::exchange(node.is_expanded, true))
        return;
    ModuleFlow &flow = *modules_[node.module].flow;
    if (node.piece) {
        for (const ModuleFlow::Exit &exit : flow.exits_of(*node.piece))
            node.edges.push_back({exit.site, node_for(node.module, exit.destination)});
    } else if (node.destination.kind == Destination::Kind::symbol) {
        expand_symbol(node);
    } else {
        const ResolverChoices choices = flow.choices_of(node.destination.address);
        for (const uint64_t choice : choices.addresses)
            node.edges.push_back({0, node_for(node.module, {Destination::Kind::address, choice})});
        if (!choices.are_all)
            node.edges.push_back({0, anywhere});
    }
}

/// The nodes on a shortest way to the goal that passes no piece of `avoided`, without the last.
/// If there is no way, all the nodes that were reached.
std::vector<uint32_t> TailCallFinder::reach(uint32_t start, uint32_t goal, uint32_t avoided,
                                            bool &is_reached) {
    std::vector<uint32_t> reached;
    const auto add = [&, visit = ++visit_](uint32_t id, uint32_t from) {
        if (Node &node = nodes_[id];
            node.function != avoided && std::exchange(node.visit, visit) != visit) {
            node.reached_from = from;
            reached.push_back(id);
        }
    };
    add(start, start);
    is_reached = false;
    for (size_t next = 0; next < reached.size(); next++) {
        uint32_t id = reached[next];
        Node &node = nodes_[id];
        if (node.function != goal)
            expand(node);
        is_reached = id == anywhere || node.function == goal || next == widest_search ||
                     (goal == any_hook && node.may_be_hooked);
        if (is_reached) {
            for (reached.clear(); id != start;)
                reached.push_back(id = nodes_[id].reached_from);
            std::ranges::reverse(reached);
            break;
        }
        for (const Edge &edge : node.edges)
            add(edge.node, id);
    }
    return reached;
}

/// The jump is known if only one, in all of the function's pieces, can have been its last.
TailCallFinder::Frame TailCallFinder::frame_of(uint32_t id, uint32_t start, uint32_t goal) {
    const Node &node = nodes_[id];
    const Frame as_a_whole{{node.module, node.piece->start}};
    std::vector<uint32_t> pending{start};
    KeyIndex seen;
    seen.number(start);
    std::optional<uint64_t> site;
    while (!pending.empty()) {
        Node &at = nodes_[pending.back()];
        pending.pop_back();
        if (at.function == goal)
            continue;
        if (seen.size() > widest_search)
            return as_a_whole;
        expand(at);
        for (const Edge &edge : at.edges) {
            bool leads_on = false;
            if (at.function == node.function)
                reach(edge.node, goal, node.function, leads_on);
            if (leads_on && (std::exchange(site, edge.site) || edge.site == 0))
                return as_a_whole;
            if (const size_t known = seen.size(); seen.number(edge.node) == known)
                pending.push_back(edge.node);
        }
    }
    return site ? Frame{{node.module, *site}, true} : as_a_whole;
}

std::vector<TailCallFinder::Frame> TailCallFinder::certain_frames(uint32_t start, uint32_t goal) {
    bool is_reached = false;
    const std::vector<uint32_t> way = reach(start, goal, no_function, is_reached);
    std::vector<Frame> frames;
    std::vector<uint32_t> judged;
    for (size_t step = 0; is_reached && step < way.size(); step++) {
        const Node &node = nodes_[way[step]];
        // Code without a symbol may be only the cold part of the function before it.
        if (!node.piece || !node.piece->is_named || std::ranges::count(judged, node.function))
            continue;
        judged.push_back(node.function);
        bool has_other_way = false;
        reach(start, goal, node.function, has_other_way);
        if (!has_other_way)
            frames.push_back(frame_of(way[step], start, goal));
    }
    return frames;
}

uint32_t TailCallFinder::called_node(Place call) {
    const auto [found, is_new] = called_nodes_.try_emplace(key_of_place(call.module, call.address));
    if (ModuleFlow *flow = flow_of(call.module); is_new && flow)
        found->second = node_for(call.module, flow->called_at(call.address));
    return found->second;
}

std::vector<TailCallFinder::Frame> TailCallFinder::frames_after(Place call, uint32_t start,
                                                                uint32_t goal) {
    const uint32_t search = searches_.number(start, goal);
    if (search == results_.size())
        results_.push_back(certain_frames(start, goal));
    if (results_[search].empty() || !modules_[call.module].flow->ends_call(call.address))
        return {};
    return results_[search];
}

TailCallFinder::Chain TailCallFinder::between(Place call, Place callee) {
    const uint32_t start = called_node(call);
    const Node &first = nodes_[start];
    const bool is_plain_call =
        first.piece && first.module == callee.module && first.piece->holds(callee.address);
    // Any stub may lead to the loader, which binds it.
    if (start == anywhere || is_plain_call || !flow_of(callee.module) ||
        modules_[callee.module].name.starts_with("ld-"))
        return {};
    const Node &last =
        nodes_[node_for(callee.module, {Destination::Kind::address, callee.address})];
    if (!last.piece || !last.piece->is_ordinary)
        return {};
    return {frames_after(call, start, last.function), *last.piece};
}

TailCallFinder::Chain TailCallFinder::before_hook(Place call) {
    const uint32_t start = called_node(call);
    return start == anywhere ? Chain{} : Chain{frames_after(call, start, any_hook)};
}

} // namespace prof
