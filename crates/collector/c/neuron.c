// Wraps the calls of AWS Neuron's runtime, libnrt.
//
// This is preloaded into every process of a job, so it does nothing until one of them is called. Only then does it load
// the collector, which is told of each call before and after. Without a collector, calls are only passed on.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))
#define NO_BYTES UINT64_MAX
// The runtime's status for a failure without a more exact one.
#define FAILURE 1

// These two are as in src/neuron/mod.rs.
enum role { OTHER, INIT, CLOSE, EXECUTE, TRACE };

struct call {
    const char *function;
    void *(*find)(const char *name);
    const void *model;
    uint64_t bytes, start;
    uint32_t role, status;
};

typedef void hook(struct call *);

struct nth_library {
    size_t left;
    char path[4096];
};

static int copy_path(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct nth_library *wanted = data;
    if (wanted->left-- > 0) return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", library->dlpi_name);
    return 1;
}

static bool is_ours(void *function) {
    Dl_info theirs, ours;
    return dladdr(function, &theirs) && dladdr(is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

// The runtime's own function. Python loads extensions with local scope, where RTLD_NEXT does not look, and a wheel may
// have renamed the runtime or linked it in. So each loaded library is asked. The one that answers stays loaded.
static void *find(const char *name) {
    void *function = dlsym(RTLD_NEXT, name);
    for (size_t position = 0; !function; position++) {
        // The loader may not be called from within its own listing.
        struct nth_library nth = {.left = position};
        if (!dl_iterate_phdr(copy_path, &nth)) break;
        void *library = *nth.path ? dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (!library) continue;
        function = dlsym(library, name);
        if (function && is_ours(function)) function = NULL;
        if (!function) dlclose(library);
    }
    dlerror();
    return function;
}

static void *real(void *_Atomic *known, const char *name) {
    void *function = *known;
    if (!function) {
        int error = errno;
        *known = function = find(name);
        errno = error;
    }
    return function;
}

static hook *_Atomic on_enter, *_Atomic on_leave;
static atomic_bool has_looked;
// The runtime may call its own exported functions, whose time is in the outer call already.
static __thread unsigned depth;

// Threads that race here all load the same library. A lock of ours could deadlock with the loader's.
static void load_collector(void) {
    const char *path = secure_getenv("STEPLENS_NEURON");
    void *collector = path ? dlopen(path, RTLD_NOW | RTLD_NODELETE) : NULL;
    if (collector) {
        on_leave = (hook *)dlsym(collector, "steplens_neuron_leave");
        on_enter = (hook *)dlsym(collector, "steplens_neuron_enter");
    }
    dlerror();
    has_looked = true;
}

static void tell(hook *_Atomic *which, struct call *call) {
    int error = errno;
    if (!has_looked) load_collector();
    hook *listener = *which;
    if (listener) listener(call);
    errno = error;
}

static void enter(struct call *call) {
    if (depth++ == 0 || call->role == TRACE) tell(&on_enter, call);
}

static void leave(struct call *call) {
    if (--depth == 0) tell(&on_leave, call);
}

// The statement `invoke` calls `next`, and `leave` runs even if that throws.
#define AROUND(name, its_role, its_model, its_bytes, invoke)                                                    \
    static void *_Atomic known;                                                                                 \
    __typeof__(name) *next = real(&known, #name);                                                               \
    uint32_t status = FAILURE;                                                                                  \
    if (next) {                                                                                                 \
        __attribute__((cleanup(leave))) struct call call = {#name, find, its_model, its_bytes, 0, its_role, 0}; \
        enter(&call);                                                                                           \
        invoke;                                                                                                 \
        status = call.status;                                                                                   \
    }

#define WRAP(name, role, model, bytes, ...)                           \
    AROUND(name, role, model, bytes, call.status = next(__VA_ARGS__)) \
    return status

#define WRAP_VOID(name, role, ...)                        \
    AROUND(name, role, NULL, NO_BYTES, next(__VA_ARGS__)) \
    (void)status

EXPORT uint32_t nrt_init(int framework, const char *version, const char *adapter_version) {
    WRAP(nrt_init, INIT, NULL, NO_BYTES, framework, version, adapter_version);
}

EXPORT void nrt_close(void) { WRAP_VOID(nrt_close, CLOSE, ); }

EXPORT uint32_t nrt_load(const void *neff, size_t size, int32_t core, int32_t cores, void **model) {
    AROUND(nrt_load, OTHER, NULL, size, call.status = next(neff, size, core, cores, model);
           if (call.status == 0 && model) call.model = *model)
    return status;
}

EXPORT uint32_t nrt_execute(void *model, const void *inputs, void *outputs) {
    WRAP(nrt_execute, EXECUTE, model, NO_BYTES, model, inputs, outputs);
}

EXPORT uint32_t nrt_execute_repeat(void *model, const void *inputs, void *outputs, int count) {
    WRAP(nrt_execute_repeat, EXECUTE, model, NO_BYTES, model, inputs, outputs, count);
}

EXPORT uint32_t nrt_tensor_read(const void *tensor, void *to, size_t offset, size_t size) {
    WRAP(nrt_tensor_read, OTHER, NULL, size, tensor, to, offset, size);
}

EXPORT uint32_t nrt_tensor_write(void *tensor, const void *from, size_t offset, size_t size) {
    WRAP(nrt_tensor_write, OTHER, NULL, size, tensor, from, offset, size);
}

EXPORT uint32_t nrt_tensor_read_batch(const void *batches, uint64_t count, bool unsafe) {
    WRAP(nrt_tensor_read_batch, OTHER, NULL, NO_BYTES, batches, count, unsafe);
}

EXPORT uint32_t nrt_tensor_write_batch(const void *batches, uint64_t count, bool unsafe) {
    WRAP(nrt_tensor_write_batch, OTHER, NULL, NO_BYTES, batches, count, unsafe);
}

EXPORT uint32_t nrt_tensor_copy(const void *from, size_t from_offset, void *to, size_t to_offset, size_t size) {
    WRAP(nrt_tensor_copy, OTHER, NULL, size, from, from_offset, to, to_offset, size);
}

EXPORT uint32_t nrt_tensor_allocate(int placement, int core, size_t size, const char *name, void **tensor) {
    WRAP(nrt_tensor_allocate, OTHER, NULL, size, placement, core, size, name, tensor);
}

EXPORT void nrt_tensor_free(void **tensor) { WRAP_VOID(nrt_tensor_free, OTHER, tensor); }

// The job wants the system trace for itself.
EXPORT uint32_t nrt_sys_trace_start(void *config) { WRAP(nrt_sys_trace_start, TRACE, NULL, NO_BYTES, config); }

// AWS may still change this one's six arguments, so ten words are passed on, and none is followed.
typedef uintptr_t word;
EXPORT uint32_t nrta_execute_schedule(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {
    WRAP(nrta_execute_schedule, EXECUTE, (const void *)a, NO_BYTES, a, b, c, d, e, f, g, h, i, j);
}
