// Decides whether this process is watched, and from when.

#include "probe.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

__thread struct thread self __attribute__((tls_model("initial-exec")));
enum phase phase;

static struct interpreter interpreter;
// A copy, since the job may overwrite its environment before it forks.
static char path[64];
static bool misses_malloc, misses_new;

static void after_fork(void) {
    if (!is_watching() || self.is_inside) return;
    enter();
    self.allocations = self.copies = (struct sampler){0};
    KEEPING_ERRNO(steplens_forked());
    leave();
}

// Tried rather than compared: an executable that takes malloc's address has a stub of that name, which leads here.
static bool is_malloc_ours(void) {
    void *(*their_malloc)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
    void (*their_free)(void *) = dlsym(RTLD_DEFAULT, "free");
    self.allocations.left = INTERVAL;
    their_free(their_malloc(1));
    bool was_counted = self.allocations.left != INTERVAL;
    self.allocations.left = 0;
    return was_counted;
}

static bool prepare(void) {
    resolve();
    // As in src/wire.rs.
    const char *given = getenv("STEPLENS_PROBE");
    if (!given || strlen(given) >= sizeof path || !find_python(&interpreter)) return false;
    strcpy(path, given);
    misses_malloc = !is_malloc_ours();
    misses_new = is_in_allocator(dlsym(RTLD_DEFAULT, "_Znwm"));
    return pthread_atfork(NULL, NULL, after_fork) == 0;
}

__attribute__((constructor)) static void load(void) {
    // A failed lookup must not be there for the job's own dlerror to find.
    KEEPING_ERRNO(phase = prepare() ? WAITING_FOR_PYTHON : INERT; dlerror());
}

// Python chooses its allocators while it starts, as PYTHONMALLOC or -X dev say, and would drop wrappers that were
// there before. By the time that it has a thread state it has chosen, and it has made hardly an object.
void start_if_python_is_up(void) {
    enum phase expected = WAITING_FOR_PYTHON;
    if (!interpreter.thread_state()) return;
    if (!__atomic_compare_exchange_n(&phase, &expected, STARTING, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) return;
    bool has_started = steplens_start(&interpreter, path);
    if (has_started) {
        wrap_python_allocators();
        if (misses_malloc) steplens_misses_malloc();
        else if (misses_new) steplens_misses_new();
    }
    __atomic_store_n(&phase, has_started ? WATCHING : INERT, __ATOMIC_RELEASE);
}
