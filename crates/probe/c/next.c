// Finds the functions that the wrappers forward to.
//
// Other libraries allocate before our constructor runs, so the busiest entries begin as stubs that look all of them
// up. Should the lookup itself allocate, it is told that there is no memory, which the C library copes with.

#include "probe.h"

#include <dlfcn.h>
#include <link.h>

static bool resolved(void) {
    if (self.is_resolving) return false;
    resolve();
    return true;
}

static void *first_malloc(size_t size) { return resolved() ? next.malloc(size) : NULL; }
static void *first_calloc(size_t count, size_t size) { return resolved() ? next.calloc(count, size) : NULL; }
static void *first_realloc(void *block, size_t size) { return resolved() ? next.realloc(block, size) : NULL; }

static void first_free(void *block) {
    if (resolved()) next.free(block);
}

static void *first_move(void *to, const void *from, size_t size) {
    if (resolved()) return next.memmove(to, from, size);
    // Volatile, or the compiler would make this a call to ourselves.
    volatile char *target = to;
    for (size_t step = 0; step < size; step++) {
        size_t index = to < from ? step : size - 1 - step;
        target[index] = ((const char *)from)[index];
    }
    return to;
}

struct next next = {
    .malloc = first_malloc,
    .free = first_free,
    .calloc = first_calloc,
    .realloc = first_realloc,
    .memcpy = first_move,
    .memmove = first_move,
};

#define FIND(name) next.name = dlsym(RTLD_NEXT, #name)

void resolve(void) {
    bool was_resolving = self.is_resolving;
    self.is_resolving = true;
    FIND(memmove), FIND(memcpy), FIND(mmap), FIND(munmap), FIND(mremap);
    FIND(free), FIND(realloc), FIND(calloc), FIND(malloc);
    FIND(posix_memalign), FIND(aligned_alloc), FIND(memalign), FIND(valloc), FIND(pvalloc);
    self.is_resolving = was_resolving;
}

static uintptr_t allocator_start, allocator_length;

static int find_allocator(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        uintptr_t start = library->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (uintptr_t)next.malloc - start < part->p_memsz) {
            allocator_start = start, allocator_length = part->p_memsz;
            return 1;
        }
    }
    return 0;
}

// The first call takes the loader's lock, and so is made by the constructor.
bool is_in_allocator(const void *code) {
    if (!allocator_start) dl_iterate_phdr(find_allocator, NULL);
    return (uintptr_t)code - allocator_start < allocator_length;
}
