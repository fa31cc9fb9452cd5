// The launcher's side of a recording: it creates the file, keeps room in it, and adds its notes.
#pragma once

#include "base/files.hpp"
#include "format/launcher.hpp"
#include "store/recording.hpp"
#include "writer/image_writer.hpp"

namespace prof::launch {

/// Null if there was no room.
template <class Record>
Record *append_record(collector::ImageWriter &writer, Record fields, std::string_view tail = {}) {
    auto *record = writer.begin_record<Record>(tail.size());
    if (record != nullptr) {
        fields.header = record->header;
        *record = fields;
        tail.copy(format::tail<char>(record), tail.size());
        collector::commit(record);
    }
    return record;
}

/// Keeps only the start of a very long command.
format::ProcessRecord *append_process(collector::ImageWriter &writer, format::ProcessRecord fields,
                                      const std::string &program,
                                      const std::vector<std::string> &command);

void set_build_id(format::ModuleRecord &module, std::string_view hex);

class RecordingFile {
public:
    RecordingFile(const std::string &path, const format::Settings &settings,
                  const experiment::LaunchFacts &facts, const char *engine);
    ~RecordingFile();

    const std::string &path() const { return path_; }
    format::FileHeader &header() { return *mapped_.header(); }

    /// Stays well ahead of the writers, since one that has given up its privileges cannot grow the
    /// file itself.
    void keep_room();
    /// Null if there was no room.
    format::SampleQueue *create_queue(uint32_t bytes) { return mapped_.create_queue(bytes); }

    const format::OutcomeRecord &outcome() const { return *outcome_; }
    void set_outcome(const format::OutcomeRecord &outcome);

    /// Null if there was no room.
    template <class Record>
    Record *append(Record fields, std::string_view tail = {}) {
        return append_record(writer_, fields, tail);
    }

    /// For an engine that writes a process's records itself. It ends the image before.
    collector::ImageWriter &begin_image(uint32_t pid) {
        image_writer_.begin(mapped_, pid);
        return image_writer_;
    }
    /// For one that writes several at a time. Returns the image's number.
    uint32_t begin_image(collector::ImageWriter &writer, uint32_t pid) {
        writer.begin(mapped_, pid);
        return header().shared.image_count;
    }
    /// Their records can no longer be changed.
    static void unmap_images(std::vector<uint32_t> numbers);

private:
    const std::string path_;
    Descriptor file_;
    collector::MappedRecording mapped_;
    collector::ImageWriter writer_, image_writer_;
    format::OutcomeRecord *outcome_ = nullptr;
    uint64_t last_used_ = 0, headroom_ = 1 << 20;
};

} // namespace prof::launch
