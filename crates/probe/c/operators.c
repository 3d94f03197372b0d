// A library of its own, which sends C++'s new and delete through malloc and free as the standard library does.
//
// jemalloc, tcmalloc and mimalloc define the operators themselves, so the probe would miss them. This is preloaded only
// beside one of those, and otherwise leaves a program's own operators alone.

#define _GNU_SOURCE

#include <dlfcn.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

static void *aligned(size_t size, size_t to) {
    void *block;
    return posix_memalign(&block, to < sizeof block ? sizeof block : to, size) ? NULL : block;
}

// When memory runs out, the operator that this hides calls the handler and throws.
#define NEW(name, attempt, parameters, arguments)                                          \
    EXPORT void *name parameters {                                                         \
        void *block = attempt;                                                             \
        return block ? block : ((void *(*)parameters)dlsym(RTLD_NEXT, #name))arguments;    \
    }

#define DELETE(name) \
    EXPORT void name(void *block) { free(block); }

// For an object, then for an array: plain, nothrow, aligned and sized, by their mangled names.
#define OPERATORS(new, delete)                                                                                    \
    NEW(new, malloc(size), (size_t size), (size))                                                                 \
    NEW(new##RKSt9nothrow_t, malloc(size), (size_t size, void *tag), (size, tag))                                 \
    NEW(new##St11align_val_t, aligned(size, to), (size_t size, size_t to), (size, to))                            \
    NEW(new##St11align_val_tRKSt9nothrow_t, aligned(size, to), (size_t size, size_t to, void *tag), (size, to, tag)) \
    DELETE(delete)                                                                                                \
    DELETE(delete##m)                                                                                             \
    DELETE(delete##RKSt9nothrow_t)                                                                                \
    DELETE(delete##St11align_val_t)                                                                               \
    DELETE(delete##mSt11align_val_t)                                                                              \
    DELETE(delete##St11align_val_tRKSt9nothrow_t)

OPERATORS(_Znwm, _ZdlPv)
OPERATORS(_Znam, _ZdaPv)
