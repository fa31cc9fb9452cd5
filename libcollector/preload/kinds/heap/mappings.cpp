#include "preload/kinds/heap/mappings.hpp"

#include "preload/kinds/heap/footprint.hpp"
#include "preload/kinds/heap/history.hpp"
#include "preload/kinds/heap/recorder.hpp"
#include "preload/kinds/hook_work.hpp"
#include "preload/runtime/interpose.hpp"

#include <gnu/libc-version.h>
#include <sys/mman.h>

namespace prof::collector {

MappingTable mapping_table;

namespace {

PeakTracker<mapped_peak_bytes> mapped_tracker;
constexpr format::MetricDescription mapped_level[] = {
    {"mapped", "Bytes in the program's own mappings", format::Unit::bytes, format::Fold::sum,
     format::exact}};
constinit LevelSeries mapped_series{mapped_level};

PROF_NEXT_AS(next_malloc, "malloc", void *(size_t));
PROF_NEXT_AS(next_syscall, "syscall", long(long, PROF_WORDS));

/// glibc's own calls never come here. One that returns there ended a function of the program's.
bool is_from_allocator(const void *frame) {
    const CodeRange code = code_at(reinterpret_cast<uintptr_t>(next_malloc.get())).range;
    return code.contains(arch::caller_of(frame).pc) &&
           !code.contains(reinterpret_cast<uintptr_t>(&gnu_get_libc_version));
}

bool is_anonymous(Owner owner) {
    return owner.kind == Owner::counted || owner.kind == Owner::uncounted;
}

Site *site_of(Owner owner) {
    const bool is_own = owner.kind == Owner::counted && !is_parents_site(owner.detail);
    return is_own ? sites.find(owner.detail) : nullptr;
}

/// Sums the changes of neighbouring pages, which mostly have one site.
class SiteChange {
public:
    SiteChange() = default;
    SiteChange(const SiteChange &) = delete;
    SiteChange &operator=(const SiteChange &) = delete;
    ~SiteChange() { add(nullptr, 0); }

    void add(Site *site, int64_t bytes) {
        if (site != site_ && site_ != nullptr)
            apply();
        bytes_ = site == site_ ? bytes_ + bytes : bytes;
        site_ = site;
    }

private:
    void apply() {
        PeakAccount account;
        note_coming_change(*site_);
        if (bytes_ > 0)
            mapped_tracker.allocate(account, *site_, bytes_);
        else
            mapped_tracker.release(account, *site_, -bytes_);
        mapped_series.log(mapped_tracker.total());
    }

    Site *site_ = nullptr;
    int64_t bytes_ = 0;
};

template <class Replace>
void change_owners(uintptr_t start, size_t bytes, Replace replace) {
    SiteChange gained, released; // In this order, so that what is replaced goes first.
    const bool is_counting = is_active() && !is_confined();
    const auto replaced = [&](Owner old, Owner fresh, uintptr_t piece) {
        if (Site *site = is_counting ? site_of(old) : nullptr)
            released.add(site, -static_cast<int64_t>(piece));
        if (Site *site = is_counting ? site_of(fresh) : nullptr)
            gained.add(site, static_cast<int64_t>(piece));
    };
    if (!mapping_table.update(start, page_ceiling(start + bytes), replace, replaced))
        warn_of_lost_block();
}

/// Calls `work(owner)`, with the owner that new anonymous memory gets if `is_new` says so.
template <class Work>
void as_caller(const void *frame, bool is_new, Work work) {
    const Hook hook;
    ThreadState *thread = hook.thread();
    if (thread == nullptr)
        return work(Owner{Owner::uncounted});
    with_stack_room(*thread, [&] {
        const uint32_t site =
            is_new && is_recording(*thread) ? find_mapping_site(*thread, frame) : 0;
        work(site != 0 ? Owner{Owner::counted, site} : Owner{Owner::uncounted});
    });
}

/// `Owner::counted` stands for the caller.
void set_owner(uintptr_t start, size_t bytes, Owner owner, const void *frame) {
    const auto set = [=](Owner fresh) {
        change_owners(start, bytes, [=](Owner) { return fresh; });
    };
    // The allocator may hold its locks, and setting up a thread can allocate.
    if (is_from_allocator(frame))
        return set(owner.kind == Owner::unknown ? owner : Owner{Owner::allocator});
    const bool is_new = owner == Owner{Owner::counted};
    as_caller(frame, is_new, [&](Owner caller) { set(is_new ? caller : owner); });
}

/// Before the call, after which another thread may be given the address.
void note_unmapping(uintptr_t start, size_t bytes, const void *frame) {
    if (start % arch::kernel_page_bytes() != 0 || (start | bytes) >> arch::user_address_bits != 0)
        return;
    if (mapping_table.owner_of(start).kind == Owner::file)
        note_file_unmapping(bytes);
    set_owner(start, bytes, {}, frame);
}

template <class Call>
long map(long bytes, long access, long flags, const void *frame, Call call) {
    const long start = call();
    if (start != -1)
        set_owner(start, bytes,
                  {(flags & MAP_ANONYMOUS) == 0            ? Owner::file
                   : static_cast<int>(access) == PROT_NONE ? Owner::reserved
                                                           : Owner::counted},
                  frame);
    return start;
}

template <class Call>
long unmap(long start, long bytes, const void *frame, Call call) {
    note_unmapping(start, bytes, frame);
    return call();
}

/// Like `realloc`, it moves all of the memory to its caller.
template <class Call>
long remap(long old, long old_bytes, long bytes, long flags, const void *frame, Call call) {
    const Owner owner = mapping_table.owner_of(old);
    note_unmapping(old, old_bytes, frame);
    const long start = call();
    if ((start == -1 || (flags & MREMAP_DONTUNMAP) != 0) && owner.kind != Owner::unknown &&
        old % arch::kernel_page_bytes() == 0)
        set_owner(old, old_bytes, owner, frame);
    if (start != -1)
        set_owner(start, bytes, is_anonymous(owner) ? Owner{Owner::counted} : owner, frame);
    return start;
}

/// Reserved memory counts once it may be used, for the stack that allowed that.
template <class Call>
long protect(long start, long bytes, long access, const void *frame, Call call) {
    const long result = call();
    const bool opens = static_cast<int>(access) != PROT_NONE;
    const auto is_changed = [=](Owner owner) {
        return opens ? owner.kind == Owner::reserved : is_anonymous(owner);
    };
    bool changes = false;
    if (static_cast<int>(result) == 0)
        mapping_table.for_each(start, start + bytes, [&](uintptr_t, uintptr_t, Owner old) {
            changes |= is_changed(old);
        });
    if (changes)
        as_caller(frame, opens, [&](Owner caller) {
            change_owners(start, bytes, [&](Owner old) {
                return !is_changed(old) ? old : opens ? caller : Owner{Owner::reserved};
            });
        });
    return result;
}

/// A page that the program shares with malloc is the program's.
void note_break(uintptr_t old, uintptr_t fresh, const void *frame) {
    if (fresh < old)
        note_unmapping(page_ceiling(fresh), page_ceiling(old) - page_ceiling(fresh), frame);
    if (fresh <= old)
        return;
    const bool is_continued = is_anonymous(mapping_table.owner_of(old));
    const uintptr_t start = is_continued ? page_ceiling(old) : page_floor(old);
    if (fresh > start)
        set_owner(start, fresh - start, {Owner::counted}, frame);
}

// The frame is the interposer's, which jumps here.
[[gnu::noinline]] long raw_memory_call(long number, PROF_WORDS) {
    const void *frame = PROF_THIS_FRAME;
    const auto call = [=] { return next_syscall(number, PROF_SAME_WORDS); };
    if (number == SYS_mmap)
        return map(second, third, fourth, frame, call);
    if (number == SYS_mremap)
        return remap(first, second, third, fourth, frame, call);
    return number == SYS_munmap ? unmap(first, second, frame, call)
                                : protect(first, second, third, frame, call);
}

} // namespace

void note_ended_stack(const ThreadState &thread) {
    constexpr uintptr_t kept_bytes = 32 * 1024; // glibc discards what lies deeper.
    const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    if (!contains(thread.stack, here))
        return;
    const Owner ended{Owner::ended_stack, thread.stack.high};
    mapping_table.update(
        page_floor(std::max(here - kept_bytes, thread.stack.low)), page_ceiling(thread.stack.high),
        [=](Owner old) {
            return old.kind == Owner::unknown || old.kind == ended.kind ? ended : old;
        },
        [](Owner, Owner, uintptr_t) {});
}

void forget_mapped_bytes() {
    mapped_tracker.clear();
    mapped_series.clear();
}

PROF_INTERPOSE(long, mmap, PROF_WORDS) {
    return map(second, third, fourth, PROF_THIS_FRAME, PROF_NEXT_CALL(mmap));
}

PROF_INTERPOSE(long, mmap64, PROF_WORDS) {
    return map(second, third, fourth, PROF_THIS_FRAME, PROF_NEXT_CALL(mmap64));
}

PROF_INTERPOSE(long, mremap, PROF_WORDS) {
    return remap(first, second, third, fourth, PROF_THIS_FRAME, PROF_NEXT_CALL(mremap));
}

PROF_INTERPOSE(long, munmap, PROF_WORDS) {
    return unmap(first, second, PROF_THIS_FRAME, PROF_NEXT_CALL(munmap));
}

PROF_INTERPOSE(long, mprotect, PROF_WORDS) {
    return protect(first, second, third, PROF_THIS_FRAME, PROF_NEXT_CALL(mprotect));
}

PROF_INTERPOSE(long, sbrk, long bytes) {
    const long old = next_sbrk(bytes);
    if (old != -1)
        note_break(old, old + bytes, PROF_THIS_FRAME);
    return old;
}

PROF_INTERPOSE(int, brk, long end) {
    const long old = next_sbrk(0);
    const int result = next_brk(end);
    if (old != -1 && result == 0)
        note_break(old, next_sbrk(0), PROF_THIS_FRAME);
    return result;
}

PROF_DEFINE(long, syscall, long number, PROF_WORDS) {
    if (number == SYS_mmap || number == SYS_mremap || number == SYS_munmap ||
        number == SYS_mprotect)
        return raw_memory_call(number, PROF_SAME_WORDS);
    PROF_JUMP_TO_SYSCALL;
}

} // namespace prof::collector
