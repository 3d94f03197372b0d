// Wraps mmap. Anonymous, writable mappings count, but for stacks, reservations and the next allocator's own.

#include "probe.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

// Allocators reserve at least this much at once.
enum { LARGE_RESERVATION = 64 << 20 };

static bool is_ours_to_count(void) { return !self.is_inside && is_watching(); }

static size_t whole_pages(size_t length) {
    size_t page = (size_t)getpagesize();
    return (length + page - 1) & ~(page - 1);
}

static void count(void *start, size_t length) {
    length = whole_pages(length);
    steplens_mapped(start, length, is_due(&self.allocations, length) ? weigh(&self.allocations, length) : 0);
}

static void mapped(void *start, size_t length, int access, int flags, void *caller) {
    bool is_memory = flags & MAP_ANONYMOUS && access & PROT_WRITE && !(flags & (MAP_STACK | MAP_GROWSDOWN)) &&
                     !is_in_allocator(caller);
    if (is_memory && !(flags & MAP_NORESERVE)) return count(start, length);
    if (is_memory && length >= LARGE_RESERVATION) steplens_misses_reservation(caller);
    if (flags & MAP_FIXED) steplens_unmapping(start, whole_pages(length));
}

EXPORT void *mmap(void *wanted, size_t length, int access, int flags, int file, off_t offset) {
    void *start = NEXT(mmap)(wanted, length, access, flags, file, offset);
    if (start == MAP_FAILED || !is_ours_to_count()) return start;
    enter();
    KEEPING_ERRNO(mapped(start, length, access, flags, __builtin_return_address(0)));
    leave();
    return start;
}

EXPORT void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t length) {
    if (is_ours_to_count() && (uintptr_t)start % (size_t)getpagesize() == 0) {
        enter();
        KEEPING_ERRNO(steplens_unmapping(start, whole_pages(length)));
        leave();
    }
    return NEXT(munmap)(start, length);
}

EXPORT void *mremap(void *old_start, size_t old_length, size_t length, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    void *start = NEXT(mremap)(old_start, old_length, length, flags, wanted);
    if (start == MAP_FAILED || !is_ours_to_count()) return start;
    enter();
    KEEPING_ERRNO(if (steplens_unmapping(old_start, whole_pages(old_length))) count(start, length));
    leave();
    return start;
}
