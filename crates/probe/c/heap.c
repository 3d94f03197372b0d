// Wraps the malloc family.

#include "probe.h"

uint64_t weigh(struct sampler *sampler, size_t size) {
    if (is_watching()) return steplens_weigh(sampler, size);
    sampler->left = phase == INERT ? INT64_MAX : 0;
    return 0;
}

// Leaves the probe.
SLOW void *sample_block(void *block, size_t size, bool is_python) {
    uint64_t weight = weigh(&self.allocations, size);
    if (weight && block) KEEPING_ERRNO(steplens_allocated(block, weight, is_python, (struct booked){0}));
    else if (phase == WAITING_FOR_PYTHON) KEEPING_ERRNO(start_if_python_is_up());
    leave();
    return block;
}

SLOW void release_block(void *block) {
    if (self.is_inside) return;
    enter();
    KEEPING_ERRNO(steplens_freeing(block));
    leave();
}

SLOW struct booked begin_resize(void *block) {
    struct booked old;
    KEEPING_ERRNO(old = steplens_resizing(block));
    return old;
}

// Leaves the probe.
void *end_resize(void *old_block, struct booked old, void *block, size_t size, bool is_python) {
    // Resizing to nothing frees the block, and may give NULL too.
    if (UNLIKELY(!block && size)) {
        if (old.bytes) KEEPING_ERRNO(steplens_unchanged(old_block, old));
    } else {
        uint64_t weight = is_due(&self.allocations, size) ? weigh(&self.allocations, size) : 0;
        if (UNLIKELY(weight || old.bytes)) KEEPING_ERRNO(steplens_allocated(block, weight, is_python, old));
    }
    leave();
    return block;
}

EXPORT void *malloc(size_t size) { ALLOCATE(next.malloc(size), size, false); }
EXPORT void *calloc(size_t count, size_t size) { ALLOCATE(next.calloc(count, size), count * size, false); }
EXPORT void *realloc(void *old_block, size_t size) { RESIZE(next.realloc(old_block, size), old_block, size, false); }

EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    if (!__builtin_mul_overflow(count, size, &size)) return realloc(block, size);
    errno = ENOMEM;
    return NULL;
}

SLOW static void free_watched(void *block) {
    release_block(block);
    next.free(block);
}

EXPORT void free(void *block) { may_be_watched(block) ? free_watched(block) : next.free(block); }

EXPORT void *aligned_alloc(size_t to, size_t size) { ALLOCATE(NEXT(aligned_alloc)(to, size), size, false); }
EXPORT void *memalign(size_t to, size_t size) { ALLOCATE(NEXT(memalign)(to, size), size, false); }
EXPORT void *valloc(size_t size) { ALLOCATE(NEXT(valloc)(size), size, false); }
EXPORT void *pvalloc(size_t size) { ALLOCATE(NEXT(pvalloc)(size), size, false); }

EXPORT int posix_memalign(void **block, size_t to, size_t size) {
    if (UNLIKELY(self.is_inside)) return NEXT(posix_memalign)(block, to, size);
    enter();
    int error = NEXT(posix_memalign)(block, to, size);
    if (!error && is_due(&self.allocations, size)) sample_block(*block, size, false);
    else leave();
    return error;
}
