// Every form of new, in amounts that test_heap.py knows. With -DOWN_NEW it replaces the plain
// forms, and checks that the others still reach them. It also serves as a plugin.
#include "burn.h"
#include <ios>
#include <new>

#ifdef OWN_NEW
static int own_blocks;
void *operator new(size_t size) {
    void *block = malloc(size);
    if (block == nullptr)
        throw std::bad_alloc();
    own_blocks++;
    return block;
}
void operator delete(void *block) noexcept {
    free(block);
}
void operator delete(void *block, size_t) noexcept {
    free(block);
}
#endif

struct Plain {
    char bytes[24];
};
struct alignas(128) Wide {
    char bytes[128];
};

template <class T>
INLINE T *kept(T *block) {
    CHECK(block != nullptr && reinterpret_cast<uintptr_t>(block) % alignof(T) == 0);
    ESCAPE(block);
    return block;
}

template <class T>
INLINE void new_and_delete() {
    delete kept(new T);
    delete[] kept(new T[3]);
    delete kept(new (std::nothrow) T);
    delete[] kept(new (std::nothrow) T[5]);
}

NAMED void every_new() {
    new_and_delete<Plain>();
    new_and_delete<Wide>();
}

NAMED void fails() {
    const volatile size_t impossible = SIZE_MAX / 4;
    try {
        kept(new char[impossible]);
        CHECK(false);
    } catch (const std::bad_alloc &) {
    }
}

NAMED void leaks_new() {
    kept(new Plain[10]);
}

NAMED int run_all() {
    std::ios::sync_with_stdio(false);
    every_new();
    fails();
    leaks_new();
#ifdef OWN_NEW
    CHECK(own_blocks >= 5);
#endif
    return 0;
}

int main() {
    return run_all();
}
