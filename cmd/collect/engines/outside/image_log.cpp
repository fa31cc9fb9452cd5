#include "collect/engines/outside/image_log.hpp"

#include <bit>

namespace prof::outside {

void ImageLog::begin(launch::RecordingFile &recording, uint32_t pid) {
    number = recording.begin_image(writer, pid);
    method_ = recording.header().settings.unwind;
    logged_modules_.clear();
    stack_count_ = 0;
    python_.reset();
}

void ImageLog::log_module(const LoadedModule &module) {
    CodeFile &code = *module.code;
    code.is_used = true;
    format::ModuleRecord record{.bias = module.bias,
                                .file_bytes = code.elf ? code.elf->bytes().size() : 0,
                                .modified_ns = code.modified_ns,
                                .id = module.id};
    record.flags = code.is_vdso()      ? format::ModuleRecord::vdso
                   : module.is_program ? format::ModuleRecord::main_program
                                       : 0;
    // Whatever is at the path of a file that could not be read must not be taken for it.
    if (!code.elf && code.build_id.empty())
        record.file_bytes = 1;
    launch::set_build_id(record, code.build_id);
    std::string tail(code.is_vdso() && code.elf ? code.elf->bytes() : "");
    record.image_bytes = static_cast<uint32_t>(tail.size());
    launch::append_record(writer, record, tail + code.path + '\0');
}

bool ImageLog::is_new_module(uint32_t id) {
    logged_modules_.resize(std::max<size_t>(logged_modules_.size(), id + 1));
    const bool is_new = !logged_modules_[id];
    logged_modules_[id] = true;
    return is_new;
}

/// A library whose functions end in jumps to others is needed to restore those functions. This
/// looks less and less often, and never in a short process.
void ImageLog::log_modules_without_frames(const ProcessSpace &space) {
    constexpr uint64_t first_look = 8;
    if (++stack_count_ < first_look || !std::has_single_bit(stack_count_))
        return;
    for (const LoadedModule *module : space.modules())
        if (module->code->elf && !module->code->is_vdso() && is_new_module(module->id))
            log_module(*module);
}

/// Returns the depth.
size_t ImageLog::walk(const PerfRecord &record, const PerfSample &sample, const ProcessSpace &space,
                      bool is_live, format::Frame *frames) {
    collector::python::NativeStack native;
    native.walk = last_walk =
        space.walk(sample, method_, is_live ? record.pid : 0, native.frames, native.stack_pointers);
    if (!is_live || space.interpreter() == nullptr || !last_walk.has_stack_pointers) {
        std::copy_n(native.frames, native.walk.depth, frames);
        return native.walk.depth;
    }
    if (!python_)
        python_.emplace(*space.interpreter(), writer);
    return python_->weave(record, sample, native, frames).depth;
}

uint32_t ImageLog::stack_id(const PerfRecord &record, const PerfSample &sample,
                            const ProcessSpace &space, bool is_live, KernelFrames *kernel) {
    std::array<format::Frame, KernelFrames::most_frames + collector::max_frames> room;
    const size_t kernel_depth = kernel != nullptr ? kernel->store(sample, room.data()) : 0;
    const std::span frames(room.data(), kernel_depth + walk(record, sample, space, is_live,
                                                            room.data() + kernel_depth));
    if (frames.empty() && sample.is_in_kernel)
        return format::kernel_stack;
    for (const format::Frame frame : frames) {
        const uint32_t id = format::module_of(frame);
        if (id >= format::python_module || !is_new_module(id))
            continue;
        if (const LoadedModule *module = space.module(id))
            log_module(*module);
        else if (kernel != nullptr && id == ProcessSpace::kernel_module)
            launch::append_record(writer, kernel->module(), bytes_of("[kernel]"));
    }
    log_modules_without_frames(space);
    // A thread of the kernel's has no other stack, nor has a process that is ending.
    const bool has_user_stack = last_walk.depth != 0 || kernel_depth == 0;
    return writer.stack_id(frames, has_user_stack ? last_walk.end : format::WalkEnd::root);
}

} // namespace prof::outside
