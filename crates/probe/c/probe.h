// What the wrappers share. They are C because stable Rust has no initial-exec thread-locals, and any other kind may
// call malloc.

#pragma once
#define _GNU_SOURCE

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define SLOW __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#pragma GCC visibility push(hidden)

// As in src/sampler.rs and src/filter.rs.
enum { INTERVAL = 64 << 10, FILTER_SLOTS = 1 << 20 };

struct sampler {
    int64_t left;
    uint64_t rest, random;
};

struct booked {
    uint32_t stack;
    uint64_t bytes;
};

struct interpreter {
    uint64_t version;
    void *runtime, *code_type;
    void *(*thread_state)(void);
};

// src/entry.rs
extern uint8_t steplens_filter[FILTER_SLOTS];
bool steplens_start(const struct interpreter *interpreter, const char *path);
void steplens_forked(void);
uint64_t steplens_weigh(struct sampler *sampler, uint64_t size);
void steplens_allocated(void *block, uint64_t weight, bool is_python, struct booked old);
void steplens_freeing(void *block);
struct booked steplens_resizing(void *block);
void steplens_unchanged(void *block, struct booked old);
void steplens_mapped(void *start, uint64_t length, uint64_t weight);
bool steplens_unmapping(void *start, uint64_t length);
void steplens_copying(uint64_t weight);
void steplens_misses_malloc(void);
void steplens_misses_new(void);
void steplens_misses_reservation(void *caller);

struct thread {
    struct sampler allocations, copies;
    // Within the probe, or within an allocator that it called. What happens there has been counted already.
    bool is_inside;
    bool is_resolving;
};

extern __thread struct thread self __attribute__((tls_model("initial-exec")));

// The definitions that ours hide: the C library's, or those of another preloaded allocator.
extern struct next {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memcpy)(void *, const void *, size_t);
    void *(*memmove)(void *, const void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    int (*munmap)(void *, size_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
} next;

// next.c
void resolve(void);
bool is_in_allocator(const void *code);

// start.c
extern enum phase { LOADING, WAITING_FOR_PYTHON, STARTING, WATCHING, INERT } phase;
void start_if_python_is_up(void);

// python.c
bool find_python(struct interpreter *interpreter);
void wrap_python_allocators(void);

// heap.c
uint64_t weigh(struct sampler *sampler, size_t size);
void *sample_block(void *block, size_t size, bool is_python);
void release_block(void *block);
struct booked begin_resize(void *block);
void *end_resize(void *old_block, struct booked old, void *block, size_t size, bool is_python);

#pragma GCC visibility pop

// The rarer entries of `next` have no stubs.
#define NEXT(name) (UNLIKELY(!next.name) ? resolve() : (void)0, next.name)

// Runs a statement that may make system calls, which the job must not notice.
#define KEEPING_ERRNO(...) \
    do {                   \
        int saved = errno; \
        __VA_ARGS__;       \
        errno = saved;     \
    } while (0)

INLINE bool is_watching(void) { return __atomic_load_n(&phase, __ATOMIC_ACQUIRE) == WATCHING; }

// The fences are for signal handlers, which run on the same thread.
INLINE void enter(void) {
    self.is_inside = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

INLINE void leave(void) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.is_inside = false;
}

INLINE bool is_due(struct sampler *sampler, size_t size) {
    return UNLIKELY(size >= INTERVAL) || UNLIKELY((sampler->left -= (int64_t)size) < 0);
}

INLINE bool may_be_watched(const void *block) {
    uintptr_t address = (uintptr_t)block;
    return UNLIKELY(__atomic_load_n(&steplens_filter[(address >> 4 ^ address >> 24) % FILTER_SLOTS], __ATOMIC_RELAXED));
}

// The body of a wrapper whose `call` gives a new block.
#define ALLOCATE(call, size, is_python)                                                   \
    if (UNLIKELY(self.is_inside)) return call;                                            \
    enter();                                                                              \
    void *block = call;                                                                   \
    if (is_due(&self.allocations, size)) return sample_block(block, size, is_python);     \
    leave();                                                                              \
    return block

// The body of a wrapper whose `call` resizes `old_block`.
#define RESIZE(call, old_block, size, is_python)                                                  \
    if (UNLIKELY(self.is_inside)) return call;                                                    \
    enter();                                                                                      \
    struct booked old = may_be_watched(old_block) ? begin_resize(old_block) : (struct booked){0}; \
    return end_resize(old_block, old, call, size, is_python)
