#include "import/pprof/labels.hpp"

#include "base/wording.hpp"
#include "format/regions.hpp"

#include <charconv>
#include <fmt/format.h>

namespace prof::importing {
namespace {

// The format sets no names, so these are the ones that its writers use.
constexpr std::string_view thread_name_keys[] = {"thread", "thread name", "thread_name"};
constexpr std::string_view thread_id_keys[] = {"tid", "thread id", "thread_id"};
/// prof's own export has them, and the views know them.
constexpr std::string_view context_keys[] = {"process", "pid", "lock", "wait", "file", "owner"};

bool is_among(std::string_view key, std::span<const std::string_view> keys) {
    return std::ranges::find(keys, key) != keys.end();
}

} // namespace

bool PprofLabels::name_threads(const PprofProfile &profile) {
    return std::ranges::any_of(profile.labels, [](const PprofProfile::Label &label) {
        return is_among(label.key, thread_name_keys) || is_among(label.key, thread_id_keys);
    });
}

format::CountersRecord PprofLabels::row_for(std::span<const PprofProfile::Label> labels) {
    constexpr size_t most_labels = 64, longest_label = 256;
    check_limit(labels.size(), most_labels, "labels on a sample");
    format::CountersRecord row{};
    std::string_view thread;
    uint32_t tid = 0;
    for (const PprofProfile::Label &label : labels) {
        const std::string key = bounded_text(label.key.substr(0, longest_label)),
                          text = bounded_text(label.text.substr(0, longest_label));
        if (is_among(key, thread_id_keys)) {
            tid = static_cast<uint32_t>(label.number);
            std::from_chars(text.data(), text.data() + text.size(), tid);
        } else if (is_among(key, thread_name_keys)) {
            thread = label.text;
        } else if (is_among(key, context_keys) && !text.empty()) {
            row.labels = rows_.writer.label_id(row.labels, key.c_str(), text.c_str());
        } else if (!text.empty()) {
            row.labels = add_region(row.labels, key == "region" ? text : key + '=' + text);
        }
    }
    row.thread = rows_.thread_id(tid, thread);
    return row;
}

uint32_t PprofLabels::add_region(uint32_t labels, const std::string &name) {
    constexpr size_t most_regions = 1000;
    if (!regions_.contains(name) && regions_.size() == most_regions) {
        if (!std::exchange(has_too_many_regions_, true))
            run_.warn("imported-in-part",
                      fmt::format("only the first {} distinct labels have become regions",
                                  format_count(most_regions)));
        return labels;
    }
    if (regions_.insert(name).second)
        launch::append_record(rows_.writer,
                              format::RegionRecord{.id = static_cast<uint32_t>(regions_.size())},
                              name + '\0');
    return rows_.writer.label_id(labels, "region", name.c_str());
}

} // namespace prof::importing
