// Chains onto the allocators of Python's objects and buffers. Its raw allocator is malloc, and is counted there.
//
// Blocks get no header and the context stays Python's own, so the wrappers can be put in at any moment.

#include "probe.h"

#include <dlfcn.h>

// PyMemAllocatorEx
struct allocator {
    void *context;
    void *(*malloc)(void *, size_t);
    void *(*calloc)(void *, size_t, size_t);
    void *(*realloc)(void *, void *, size_t);
    void (*free)(void *, void *);
};

enum { DOMAIN_MEM = 1, DOMAIN_OBJ = 2 };

static void (*get_allocator)(int, struct allocator *), (*set_allocator)(int, struct allocator *);

#define WRAPPERS(domain, number)                                                                             \
    static struct allocator domain;                                                                          \
    static void *domain##_malloc(void *context, size_t size) {                                               \
        ALLOCATE(domain.malloc(context, size), size, true);                                                  \
    }                                                                                                        \
    static void *domain##_calloc(void *context, size_t count, size_t size) {                                 \
        ALLOCATE(domain.calloc(context, count, size), count * size, true);                                   \
    }                                                                                                        \
    static void *domain##_realloc(void *context, void *old_block, size_t size) {                             \
        RESIZE(domain.realloc(context, old_block, size), old_block, size, true);                             \
    }                                                                                                        \
    SLOW static void domain##_free_watched(void *context, void *block) {                                     \
        release_block(block);                                                                                \
        domain.free(context, block);                                                                         \
    }                                                                                                        \
    static void domain##_free(void *context, void *block) {                                                  \
        may_be_watched(block) ? domain##_free_watched(context, block) : domain.free(context, block);         \
    }                                                                                                        \
    static void wrap_##domain(void) {                                                                        \
        get_allocator(number, &domain);                                                                      \
        struct allocator ours = {domain.context, domain##_malloc, domain##_calloc, domain##_realloc, domain##_free}; \
        set_allocator(number, &ours);                                                                        \
    }

WRAPPERS(buffers, DOMAIN_MEM)
WRAPPERS(objects, DOMAIN_OBJ)

void wrap_python_allocators(void) {
    wrap_buffers();
    wrap_objects();
}

bool find_python(struct interpreter *interpreter) {
    // New in 3.10.
    if (!dlsym(RTLD_DEFAULT, "Py_NewRef")) return false;
    const unsigned long *version = dlsym(RTLD_DEFAULT, "Py_Version");
    interpreter->version = version ? *version : 0;
    interpreter->runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    interpreter->code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    interpreter->thread_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    get_allocator = dlsym(RTLD_DEFAULT, "PyMem_GetAllocator");
    set_allocator = dlsym(RTLD_DEFAULT, "PyMem_SetAllocator");
    return interpreter->runtime && interpreter->thread_state && get_allocator && set_allocator;
}
