// Whole stacks: real ones of unusual shapes, and made-up ones.
#include "copied_space.hpp"
#include "processor.hpp"
#include "subjects.hpp"
#include "unwind/deep_stack.hpp"
#include "walking.hpp"

#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

namespace prof::testing {
namespace {

using namespace subjects;

Stack seen;
ucontext_t scheduler, coroutine;

void look() {
    seen = walk_here();
}

void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags = 0) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | static_cast<int>(SA_RESETHAND) | flags;
    REQUIRE(sigaction(signal, &action, nullptr) == 0);
}

Stack walk_made_up(const Addresses &words, uintptr_t fp = 0) {
    GuardedPages page(4096);
    auto *top = reinterpret_cast<uintptr_t *>(page.end) - words.size();
    std::copy(words.begin(), words.end(), top);
    return walk_from(address(leaf_of_8), address(top), address(top) + fp,
                     {address(page.begin), address(page.end)});
}

} // namespace

TEST_CASE_FIXTURE(Unwinding, "a made-up stack is walked by its tables") {
    const uintptr_t framed = address(return_into_framed), root = address(return_into_root);
    const Stack stack = walk_made_up({address(return_into_24), 1, 2, framed, 3, 4, 5, root}, 6 * 8);
    CHECK(stack.addresses() ==
          Addresses{address(leaf_of_8), address(return_into_24) - 1, framed - 1, root - 1});
    CHECK(stack.walk.end == WalkEnd::root);
    CHECK(stack.walk.walked == 4);
}

TEST_CASE_FIXTURE(Unwinding, "a walk reads nothing of this process but what it is handed") {
    // Nothing is mapped at these addresses, of code or of the stack.
    constexpr uintptr_t distance = uintptr_t{1} << 44, top = uintptr_t{1} << 43;
    const CopiedSpace space(distance);
    const Addresses code{address(leaf_of_8) + distance, address(return_into_24) + distance,
                         address(return_into_framed) + distance,
                         address(return_into_root) + distance};
    const uintptr_t words[] = {code[1], 1, 2, code[2], 3, 4, 5, code[3]};
    for (const bool is_warm : {false, true}) {
        CAPTURE(is_warm);
        Stack stack{std::vector<format::Frame>(collector::max_frames)};
        stack.walk = walk(space,
                          {{code[0], top, top + 6 * 8, true},
                           nullptr,
                           {{top, top + sizeof words}, address(words) - top}},
                          stack.frames.data());
        stack.frames.resize(stack.walk.depth);
        CHECK(stack.addresses() == Addresses{code[0], code[1] - 1, code[2] - 1, code[3] - 1});
        CHECK(stack.walk.end == WalkEnd::root);
    }
}

TEST_CASE_FIXTURE(Unwinding, "a frame is found by an address in it") {
    uintptr_t words[] = {1, 2, address(return_into_24), 3, 4, address(return_into_root)};
    const auto find = [&](const uintptr_t *word) {
        const arch::Position leaf{address(return_into_24), address(words), 0};
        return find_frame(collector::own_address_space, {leaf, nullptr, {}}, address(word));
    };
    CHECK(find(words + 2).return_address == address(return_into_24));
    CHECK(find(words + 2).cfa == address(words + 3));
    CHECK(find(words + 2).index == 0);
    CHECK(find(words + 3).return_address == address(return_into_root));
    CHECK(find(words + 3).index == 1);
    CHECK(find(words + 6).return_address == 0);
}

TEST_CASE_FIXTURE(Unwinding, "a walk that cannot go on says why") {
    const auto check_end = [](const Stack &stack, size_t depth, WalkEnd end) {
        CHECK(stack.frames.size() == depth);
        CHECK(stack.walk.end == end);
    };
    check_end(walk_made_up({address(return_into_24)}), 2, WalkEnd::unreadable);
    check_end(walk_made_up({address(return_into_loop), 0}), 2, WalkEnd::no_progress);
    for (const uintptr_t garbage :
         {0UL, 1UL, 5000UL, ~0UL, address(&seen), address(not_after_call)})
        check_end(walk_made_up({garbage, 0, 0, 0}), 1, WalkEnd::bad_rule);
    check_end(walk_from(0x1234, 0, 0), 1, WalkEnd::no_rule);
}

TEST_CASE_FIXTURE(Unwinding, "threads have roots") {
    check_against_libgcc();
    std::thread(check_against_libgcc).join();
}

TEST_CASE_FIXTURE(Unwinding, "nested signal frames lead from an alternate stack to the root") {
    GuardedPages pages(128 * 1024);
    stack_t alternate{pages.begin, 0, 128 * 1024}, before;
    REQUIRE(sigaltstack(&alternate, &before) == 0);
    handle(SIGUSR2, [](int, siginfo_t *, void *) { seen = check_against_libgcc(); });
    handle(
        SIGUSR1, [](int, siginfo_t *, void *) { std::raise(SIGUSR2); }, SA_ONSTACK);
    handle(SIGILL, [](int, siginfo_t *, void *context) {
        std::raise(SIGUSR1);
        skip_trap(*static_cast<ucontext_t *>(context));
    });
    trap_at_entry();
    sigaltstack(&before, nullptr);
    const Addresses frames = seen.addresses();
    CHECK(std::count(frames.begin(), frames.end(), address(trap_at_entry)) == 1);
}

TEST_CASE_FIXTURE(Unwinding, "a coroutine's root is the stub that starts it") {
    GuardedPages pages(64 * 1024);
    getcontext(&coroutine);
    coroutine.uc_stack = {pages.begin, 0, 64 * 1024};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, look, 0);
    const auto stub = return_address_at_entry(coroutine);
    swapcontext(&scheduler, &coroutine);
    CHECK(seen.walk.end == WalkEnd::root);
    REQUIRE(seen.frames.size() == 2);
    CHECK(seen.addresses()[1] == stub);
}

TEST_CASE_FIXTURE(Unwinding, "a walk takes little of the program's stack") {
    static format::Frame frames[collector::max_frames];
    static char *frame_address;
    GuardedPages pages(64 * 1024);
    static arch::Position leaf;
    static const collector::unwind::Start start{
        leaf, nullptr, {{address(pages.begin), address(pages.end)}}};
    const auto bytes_used = [&] {
        std::fill(pages.begin, pages.end, 'x');
        getcontext(&coroutine);
        coroutine.uc_stack = {pages.begin, 0, 64 * 1024};
        coroutine.uc_link = &scheduler;
        static const Callback walk = [] {
            frame_address = static_cast<char *>(__builtin_frame_address(0));
            leaf = arch::caller_of(PROF_THIS_FRAME);
            collector::unwind::walk(collector::own_address_space, start, frames);
        };
        makecontext(
            &coroutine, [] { walk(); }, 0);
        swapcontext(&scheduler, &coroutine);
        return frame_address -
               std::find_if(pages.begin, pages.end, [](char c) { return c != 'x'; });
    };
    const auto cold = bytes_used(), warm = bytes_used();
    constexpr bool has_many_registers = arch::register_count > 32;
    CHECK(cold < (has_many_registers ? 4096 : 2560));
    CHECK(warm < (has_many_registers ? 1280 : 1024));
}

TEST_CASE_FIXTURE(Unwinding, "a deep stack keeps both ends, whatever its depth") {
    std::vector<Stack> stacks;
    for (const int depth : {0, 50'000, 50'321}) {
        recurse(depth, look);
        stacks.push_back(seen);
    }
    const std::vector<format::Frame> &shallow = stacks[0].frames, &deep = stacks[1].frames;
    CHECK(stacks[1].walk.end == WalkEnd::root);
    CHECK(stacks[1].walk.walked == shallow.size() + 50'000);
    REQUIRE(deep.size() == collector::max_frames);
    CHECK(std::equal(shallow.begin(), shallow.begin() + 2, deep.begin()));
    CHECK(std::equal(shallow.rbegin(), shallow.rend() - 2, deep.rbegin()));
    CHECK(std::count(deep.begin(), deep.end(), format::elided_frame) == 1);
    CHECK(deep == stacks[2].frames);
}

TEST_CASE_FIXTURE(Unwinding,
                  "frames are elided only when they do not fit, and the work is capped") {
    for (const size_t depth : {1023UL, 1024UL, 1025UL, 1535UL, 1536UL, 2'000'000UL}) {
        Addresses words(3 * (depth - 2) + 1, address(return_into_24));
        words.back() = address(return_into_root);
        const Stack stack = walk_from(address(leaf_of_8), address(words.data()), 0);
        const bool is_capped = depth == 2'000'000;
        CHECK(stack.walk.end == (is_capped ? WalkEnd::too_deep : WalkEnd::root));
        CHECK((stack.walk.walked == depth) == !is_capped);
        CHECK((stack.addresses().back() == address(return_into_root) - 1) == !is_capped);
        CHECK(stack.frames.size() == std::min<size_t>(depth, collector::max_frames));
        CHECK((format::module_of(stack.frames[512]) == format::elided_module) == (depth > 1024));
    }
}

TEST_CASE_FIXTURE(Unwinding, "a walk that joins the last one is short, and has the same frames") {
    // Frames of one size and two call sites come and go at random on a made-up stack, which keeps
    // the stale ones.
    Addresses words(400'000), tops{words.size() - 1};
    words.back() = address(return_into_root);
    const auto push = [&](bool is_other) {
        const size_t top = tops.back() - 3;
        words[top] = address(is_other ? return_into_24_again : return_into_24);
        tops.push_back(top);
    };
    const auto deep = std::make_unique<collector::unwind::DeepStack>();
    std::mt19937 random(1);
    size_t joined = 0, wrong = 0, too_long = 0;
    for (int round = 0; round < 2000; round++) {
        const bool is_leap = random() % 20 == 0;
        const size_t popped = std::min(random() % (is_leap ? 8000 : 20), tops.size() - 1);
        const size_t pushed = tops.size() < 30'000 ? random() % (is_leap ? 8000 : 60) : 0;
        tops.resize(tops.size() - popped);
        for (size_t count = 0; count < pushed; count++)
            push(random() % 2 == 0);

        format::Frame whole[collector::max_frames], frames[collector::max_frames];
        const arch::Position leaf{address(leaf_of_8), address(&words[tops.back()]), 0, true};
        collector::unwind::Start start{leaf, nullptr, {{leaf.sp, address(&words.back() + 1)}}};
        const collector::Walk truth = walk(collector::own_address_space, start, whole);
        start.deep_stack = deep.get();
        deep->allow_for(pushed + 2);
        const collector::Walk found = walk(collector::own_address_space, start, frames);
        wrong += found.end != WalkEnd::root ||
                 !std::equal(whole, whole + truth.depth, frames, frames + found.depth);
        joined += found.walked < truth.walked;
        too_long += found.walked > pushed + 5 * collector::max_frames;
    }
    CHECK(wrong == 0);
    CHECK(too_long == 0);
    CHECK(joined > 1000);
}

TEST_CASE_FIXTURE(Unwinding,
                  "frame pointers alone reach a thread's root, or say that they did not") {
    static Stack by_pointers;
    pthread_t thread;
    const auto start = [](void *) -> void * {
        untabled_with_frame([] { look(), by_pointers = walk_here(Unwind::frame_pointers); });
        return nullptr;
    };
    REQUIRE(pthread_create(&thread, nullptr, start, nullptr) == 0);
    pthread_join(thread, nullptr);
    CHECK(by_pointers.walk.end == WalkEnd::root);
    REQUIRE(by_pointers.frames.size() == seen.frames.size() - 1);
    CHECK(std::equal(seen.frames.begin() + 2, seen.frames.end(), by_pointers.frames.begin() + 1));

    untabled_without_frame([] { by_pointers = walk_here(Unwind::frame_pointers); });
    CHECK(by_pointers.walk.end == WalkEnd::no_rule);
}

TEST_CASE_FIXTURE(Unwinding, "an interpreter may push return addresses that follow no call") {
    GuardedPages page(4096);
    const uintptr_t interpreter = page.install(std::vector<uint8_t>(64, 0x90)) + 32;
    uintptr_t words[7] = {
        0, address(words + 3),       interpreter, address(words + 5), interpreter + 4,
        0, address(return_into_root)};
    const Stack stack = walk_from(interpreter + 8, address(words), address(words + 1));
    CHECK(stack.walk.end == WalkEnd::root);
    CHECK(stack.addresses() ==
          Addresses{interpreter + 8, interpreter - 1, interpreter + 3, words[6] - 1});
    CHECK(format::module_of(stack.frames[1]) == 0);
}

TEST_CASE_FIXTURE(Unwinding, "only Go's own switch leads a frame pointer down to a goroutine") {
    GuardedPages page(4096);
    const uintptr_t code = page.install(go_switch.code);
    const uintptr_t after_call = code + go_switch.after_call, in_exit = code + go_switch.in_exit;
    uintptr_t words[6] = {0, in_exit, 0, after_call, 0};
    const Stack stack = walk_from(address(leaf_of_8), address(words + 3), address(words));
    CHECK(stack.addresses() == Addresses{address(leaf_of_8), after_call - 1, in_exit - 1});
    CHECK(stack.walk.end == WalkEnd::root);
    CHECK(walk_from(after_call + 4, address(words + 4), address(words)).walk.end ==
          WalkEnd::no_rule);
}

TEST_CASE_FIXTURE(Unwinding, "random registers and stacks never fault") {
    GuardedPages pages(8192);
    const Addresses real = check_against_libgcc().addresses();
    std::mt19937_64 random(1);
    const auto any_word = [&]() -> uintptr_t {
        switch (random() % 6) {
        case 0:
            return random() >> random() % 64;
        case 1:
            return address(pages.begin) - 256 + random() % 8704;
        case 2:
            return address(pages.begin) - 256 + random() % 1088 * 8;
        case 3: // Anywhere in libc, or just outside it.
            return address(&std::qsort) - 0x80000 + random() % 0x280000;
        default:
            return real[random() % real.size()] + 1;
        }
    };
    size_t deep_walks = 0, wrong_leaves = 0;
    for (int round = 0; round < 50'000; round++) {
        if (round % 100 == 0)
            std::generate_n(reinterpret_cast<uintptr_t *>(pages.begin), 1024, any_word);
        ucontext_t context;
        std::generate_n(reinterpret_cast<uintptr_t *>(&context), arch::Registers::context_bytes / 8,
                        any_word);
        format::Frame frames[collector::max_frames];
        const collector::StackBounds bounds{address(pages.begin), address(pages.end)};
        const collector::Walk walk =
            walk_interrupted(context, round % 2 == 0 ? bounds : collector::StackBounds{},
                             round % 5 == 0 ? Unwind::frame_pointers : Unwind::cfi, frames);
        const auto pc = arch::Registers(&context).position().pc;
        wrong_leaves += format::address_of(frames[0]) != format::address_of(pc);
        deep_walks += walk.depth > 2;
    }
    CHECK(wrong_leaves == 0);
    CHECK(deep_walks > 100);
}

} // namespace prof::testing
