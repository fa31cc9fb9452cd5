// The text of the functions in the page, as far as `--source` would trust it.
#include "base/escape.hpp"
#include "output/html/page.hpp"
#include "output/html/report_data.hpp"
#include "views/parts/listing.hpp"

#include <algorithm>
#include <set>

namespace prof {
namespace {

constexpr size_t most_source_bytes = 4 << 20;

using report::SourcePlace;

struct PageFile {
    std::map<uint32_t, std::string> lines;
    std::vector<std::string> notes;
};

/// Each function's head and its lines with cost, from the function with the largest share on.
std::vector<std::set<SourcePlace>>
anchors_by_cost(const report::ViewInput &input, const PageFrames &frames, const ValueGrid &total) {
    const Profile &profile = input.profile;
    std::map<FunctionId, std::set<SourcePlace>> anchors;
    for (const PageFrame &frame : frames.all()) {
        const auto [id, file, line] = frame.place;
        if (file && line != 0)
            anchors[id].emplace(file, line);
        if (id && profile.functions[id].file && profile.functions[id].line != 0)
            anchors[id].emplace(profile.functions[id].file, profile.functions[id].line);
    }
    std::multimap<double, FunctionId, std::greater<>> by_share;
    for (const auto &[id, places] : anchors) {
        double share = 0;
        for (const MetricId metric : profile.metrics.ids())
            if (const auto all = static_cast<double>(input.totals[metric.index]); all != 0)
                share = std::max(share, static_cast<double>(total.at(id.index, metric)) / all);
        by_share.emplace(share, id);
    }
    std::vector<std::set<SourcePlace>> sorted;
    for (const auto &[share, id] : by_share)
        sorted.push_back(std::move(anchors[id]));
    return sorted;
}

IdVector<SourceFile, PageFile> read_page_files(const report::ViewInput &input,
                                               const PageFrames &frames, const ValueGrid &total) {
    IdVector<SourceFile, PageFile> files(input.profile.files.size());
    std::vector<Warning> warnings;
    report::SourceTexts texts(input, warnings);
    size_t bytes = 0;
    for (const std::set<SourcePlace> &anchors : anchors_by_cost(input, frames, total)) {
        if (bytes > most_source_bytes)
            break;
        for (const SourcePlace &anchor : anchors) {
            texts.lines_of(anchor.first);
            for (const Warning &warning : std::exchange(warnings, {}))
                files[anchor.first].notes.push_back(terminal_text(warning.message));
        }
        for (const auto &[file, number] :
             report::places_around({anchors.begin(), anchors.end()}, texts)) {
            const std::string *text = texts.line(file, number);
            if (text && files[file].lines.try_emplace(number, page_text(*text)).second)
                bytes += files[file].lines[number].size() + 1;
        }
    }
    return files;
}

} // namespace

void add_source_data(const report::ViewInput &input, const PageFrames &frames,
                     const ValueGrid &total, bool with_text, JsonWriter &json) {
    IdVector<SourceFile, PageFile> files(input.profile.files.size());
    if (with_text)
        files = read_page_files(input, frames, total);
    json.member("has_source", with_text).key("files").array();
    for (const FileId id : files.ids()) {
        json.object().member("path", page_text(input.profile.files[id].path));
        json.member("notes", files[id].notes).key("lines").object();
        for (const auto &[number, text] : files[id].lines)
            json.member(std::to_string(number), text);
        json.end().end();
    }
    json.end();
}

} // namespace prof
