#include "store/symbol_store.hpp"

#include "base/files.hpp"
#include "base/wording.hpp"
#include "store/coding.hpp"
#include "store/folder.hpp"
#include "store/recording.hpp"

#include <algorithm>
#include <unistd.h>

namespace prof::experiment {

template <class Coder>
void fields(Coder &coder, SourceFile &source) {
    coder(source.path, source.digest, source.archived_path, source.is_newer_than_binary);
}

template <class Coder>
void fields(Coder &coder, StoredModule::Variable &variable) {
    coder(variable.address, variable.name);
}

template <class Coder>
void fields(Coder &coder, StoredModule &module) {
    coder(module.key, module.has_debug_data, module.copy, module.warnings, module.variables,
          module.answers);
}

template <class Coder>
void fields(Coder &coder, TailCalls::Frame &frame) {
    coder(frame.module, frame.address, frame.is_at_jump);
}

template <class Coder>
void fields(Coder &coder, TailCalls &calls) {
    coder(calls.caller_module, calls.call, calls.callee_module, calls.callee_start,
          calls.callee_end, calls.frames);
}

namespace {

constexpr std::string ResolvedFrame::*frame_strings[] = {
    &ResolvedFrame::symbol, &ResolvedFrame::source_name, &ResolvedFrame::scope,
    &ResolvedFrame::declared_file, &ResolvedFrame::file};

template <class Item>
const Item *find_sorted(const std::vector<Item> &items, const std::string &key,
                        std::string Item::*member) {
    const auto found = std::ranges::lower_bound(items, key, {}, member);
    return found != items.end() && (*found).*member == key ? &*found : nullptr;
}

} // namespace

uint64_t SymbolStoreWriter::string_number(const std::string &text) {
    const auto [found, is_new] = string_numbers_.try_emplace(text, string_numbers_.size());
    if (is_new)
        strings_.push_back(found->first);
    return found->second;
}

void SymbolStoreWriter::add(StoredModule module, const std::vector<uint64_t> &addresses,
                            const std::vector<const ResolvedAddress *> &answers) {
    Encoder all, one;
    for (size_t i = 0; i < addresses.size(); i++) {
        const ResolvedAddress &answer = *answers[i];
        one.bytes.clear();
        const bool has_bounds = answer.symbol_end != 0;
        one(has_bounds ? answer.symbol_end - answer.symbol_start + 1 : 0);
        if (has_bounds)
            one.difference(addresses[i], answer.symbol_start);
        one(answer.frames.size());
        for (const ResolvedFrame &frame : answer.frames) {
            for (const auto member : frame_strings)
                one(string_number(frame.*member));
            one(frame.declared_line, frame.line);
        }
        one(answer.aliases.size());
        for (const std::string &alias : answer.aliases)
            one(string_number(alias));
        all(addresses[i] - (i > 0 ? addresses[i - 1] : 0), one.bytes);
    }
    module.answers = answers_.emplace_back(std::move(all.bytes));
    modules_.push_back(std::move(module));
}

std::string SymbolStoreWriter::finish() {
    Encoder file;
    file(strings_, modules_, sources_, tail_calls_);
    return pack({file.bytes});
}

SymbolStore::SymbolStore(const std::string &folder) : folder_(folder) {
    const std::string path = folder + symbols_file;
    exists_ = access(path.c_str(), F_OK) == 0;
    if (!exists_)
        return;
    bytes_ = unpack(read_file(path).value_or(""));
    Decoder decoder(bytes_);
    decoder(strings_, modules_, sources_);
    if (decoder.left() > 0) // Earlier releases wrote no more.
        decoder(tail_calls_);
    is_damaged_ = decoder.failed();
    if (is_damaged_) {
        modules_.clear();
        sources_.clear();
        tail_calls_.clear();
    }
    std::ranges::stable_sort(modules_, {}, &StoredModule::key);
    std::ranges::stable_sort(sources_, {}, &SourceFile::path);
}

const StoredModule *SymbolStore::module(const std::string &key) const {
    return find_sorted(modules_, key, &StoredModule::key);
}

SourceFile SymbolStore::source(const std::string &path) const {
    const SourceFile *stored = find_sorted(sources_, path, &SourceFile::path);
    SourceFile file = stored != nullptr ? *stored : SourceFile{path};
    file.archived_path = path_of_copy(file.archived_path);
    return file;
}

std::string SymbolStore::path_of_copy(const std::string &name) const {
    return name.empty() ? name : folder_ + "/" + base_name(name);
}

ResolvedAddress SymbolStore::decode_answer(uint64_t address, std::string_view bytes) const {
    Decoder decoder(bytes);
    const auto next_string = [&]() -> std::string_view {
        const uint64_t number = decoder.number();
        if (number < strings_.size())
            return strings_[number];
        decoder.fail();
        return {};
    };
    ResolvedAddress answer;
    if (const uint64_t size = decoder.number(); size != 0) {
        answer.symbol_start = address - decoder.difference(0);
        answer.symbol_end = answer.symbol_start + size - 1;
    }
    for (size_t count = decoder.count(); count > 0 && !decoder.failed(); count--) {
        ResolvedFrame &frame = answer.frames.emplace_back();
        for (const auto member : frame_strings)
            frame.*member = next_string();
        decoder(frame.declared_line, frame.line);
    }
    for (size_t count = decoder.count(); count > 0 && !decoder.failed(); count--)
        answer.aliases.emplace_back(next_string());
    return decoder.failed() ? ResolvedAddress{} : std::move(answer);
}

std::vector<ResolvedAddress> SymbolStore::resolve(const StoredModule &module,
                                                  const std::vector<uint64_t> &addresses) const {
    std::vector<ResolvedAddress> answers(addresses.size());
    Decoder decoder(module.answers);
    uint64_t address = 0;
    for (size_t next = 0; next < addresses.size() && decoder.left() > 0;) {
        address += decoder.number();
        const std::string_view bytes = decoder.text();
        while (next < addresses.size() && addresses[next] < address)
            next++;
        if (next < addresses.size() && addresses[next] == address)
            answers[next++] = decode_answer(address, bytes);
    }
    return answers;
}

} // namespace prof::experiment
