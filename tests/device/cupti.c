// A stand-in for libcupti and the driver. The functions that begin with play_ are a program's calls of CUDA.
//
// It is compiled against NVIDIA's headers, so its records have the true layouts of the structs that KERNEL, COPY,
// DEVICE, OVERHEAD and MARKER_DATA name, with PAD more bytes. The real library at REAL names the callbacks, and with
// REAL_STEPS it also steps through the buffers.

#define _GNU_SOURCE
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LAUNCH = 211, DRIVER_LAUNCH = 307, GRAPH_LAUNCH = 311, MEMCPY = 41, MEMSET = 51, SYNCHRONIZE = 165, RESET = 164 };

// What the tests set and look at.
int version = VERSION, has_rival, refused_kind, is_slow, is_subscribed, registrations;
uint64_t clock_offset, enabled_kinds;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc callback;
static void *callback_data;
static char wanted[3][2048];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc own_clock;
static uint8_t *buffer;
static size_t size, used, dropped;
static int has_unfinished, has_system_ids, owner;
static uint32_t last_correlation;
static uint64_t device_free_at;

static void *real(const char *name) { return dlsym(dlopen(REAL, RTLD_LAZY), name); }

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return own_clock ? own_clock() : time.tv_sec * 1000000000ull + time.tv_nsec - clock_offset;
}

static size_t size_of(uint32_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(KERNEL) + PAD;
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(COPY) + PAD;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(CUpti_ActivityMemcpyPtoP4) + PAD;
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(CUpti_ActivityMemset4) + PAD;
    case CUPTI_ACTIVITY_KIND_DEVICE: return sizeof(DEVICE) + PAD;
    case CUPTI_ACTIVITY_KIND_OVERHEAD: return sizeof(OVERHEAD);
    case CUPTI_ACTIVITY_KIND_MARKER: return sizeof(CUpti_ActivityMarker2);
    case CUPTI_ACTIVITY_KIND_MARKER_DATA: return sizeof(MARKER_DATA);
    case CUPTI_ACTIVITY_KIND_NAME: return sizeof(CUpti_ActivityName);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return sizeof(CUpti_ActivityExternalCorrelation);
    default: return sizeof(CUpti_ActivityAPI);
    }
}

static void deliver(void) {
    if (buffer) complete(NULL, 0, buffer, size, used);
    buffer = NULL, used = 0, has_unfinished = 0;
}

static void add(const void *record, size_t length) {
    uint32_t kind = *(const uint32_t *)record;
    size_t most_records;
    pthread_mutex_lock(&lock);
    if (enabled_kinds >> kind & 1 || kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION) {
        if (buffer && used + size_of(kind) > size) deliver();
        if (!buffer) request(&buffer, &size, &most_records);
        if (buffer) memcpy(buffer + used, record, length), used += size_of(kind);
        dropped += !buffer;
    }
    pthread_mutex_unlock(&lock);
}
#define ADD(type, ...) add(&(type){__VA_ARGS__}, sizeof(type))

CUptiResult cuptiGetVersion(uint32_t *out) { return *out = version, 0; }
CUptiResult cuptiGetResultString(CUptiResult status, const char **out) { return *out = "A_NAME", 0; }
CUptiResult cuptiGetTimestamp(uint64_t *out) { return *out = now(), 0; }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) { return own_clock = clock, 0; }
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) { return has_system_ids = type == 1, 0; }
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) { return is_subscribed = 0; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return enabled_kinds &= ~(1ull << kind), 0; }

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **out) {
    static __typeof__(&cuptiGetCallbackName) theirs;
    return (theirs = theirs ?: real("cuptiGetCallbackName"))(domain, id, out);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data) {
    if (has_rival || is_subscribed) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return *handle = (void *)&callback, callback = function, callback_data = data, is_subscribed = 1, owner = getpid(), 0;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, uint32_t id) {
    return handle == (void *)&callback ? wanted[domain][id] = on, 0 : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b) {
    return request = a, complete = b, registrations++, 0;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return (int)kind == refused_kind ? CUPTI_ERROR_NOT_COMPATIBLE : (enabled_kinds |= 1ull << kind, 0);
}

static void announce_devices(void) {
    for (uint32_t id = 0; id < 2; id++)
        ADD(DEVICE, .kind = CUPTI_ACTIVITY_KIND_DEVICE, .id = id, .name = id ? NULL : "Stand-in GPU",
            .globalMemorySize = 80ull << 30, .numMultiprocessors = 132, .computeCapabilityMajor = 9, .eccEnabled = 1);
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) { return cuptiActivityEnable(kind), announce_devices(), 0; }

CUptiResult cuptiActivityFlushAll(uint32_t is_forced) {
    if (owner != getpid()) abort();
    pthread_mutex_lock(&lock);
    if (!is_slow && (is_forced || !has_unfinished)) deliver();
    return pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *out) {
    pthread_mutex_lock(&lock);
    *out = dropped, dropped = 0;
    return pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t valid, CUpti_Activity **record) {
    static __typeof__(&cuptiActivityGetNextRecord) theirs;
    if (REAL_STEPS) return (theirs = theirs ?: real("cuptiActivityGetNextRecord"))(start, valid, record);
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : start;
    return next < start + valid ? *record = (void *)next, 0 : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

void play_init(void) {
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    if (tool) ((int (*)(void))dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
    announce_devices();
}

static void tell(CUpti_CallbackDomain domain, uint32_t id, uint32_t correlation, CUpti_ApiCallbackSite site) {
    CUpti_CallbackData data = {.callbackSite = site, .correlationId = correlation};
    if (is_subscribed && wanted[domain][id]) callback(callback_data, domain, id, &data);
}

// Gives the call's correlation id.
uint32_t play_call(uint32_t id) {
    uint32_t correlation = __atomic_add_fetch(&last_correlation, 1, __ATOMIC_RELAXED);
    uint32_t thread = has_system_ids ? gettid() : (uint32_t)pthread_self();
    uint64_t start = now();
    tell(CUPTI_CB_DOMAIN_RUNTIME_API, id, correlation, CUPTI_API_ENTER);
    if (id == LAUNCH) tell(CUPTI_CB_DOMAIN_DRIVER_API, DRIVER_LAUNCH, correlation, CUPTI_API_ENTER);
    if (id == SYNCHRONIZE && device_free_at > start) usleep((device_free_at - start) / 1000);
    if (id == RESET) pthread_mutex_lock(&lock), used = 0, pthread_mutex_unlock(&lock);
    tell(CUPTI_CB_DOMAIN_RUNTIME_API, id, correlation, CUPTI_API_EXIT);
    ADD(CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_RUNTIME, id, start, now(), getpid(), thread, correlation);
    return correlation;
}

// When the device begins work of this length.
static uint64_t take_turn(uint64_t microseconds) {
    uint64_t start = now() > device_free_at ? now() : device_free_at;
    device_free_at = start + microseconds * 1000;
    return start;
}

static void run(const char *name, uint64_t start, uint64_t end, uint32_t correlation, uint32_t node) {
    ADD(KERNEL, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .start = start, .end = end, .contextId = 1,
        .streamId = 7, .correlationId = correlation, .gridX = 2, .gridY = 3, .gridZ = 4, .blockX = 128, .blockY = 5,
        .blockZ = 6, .registersPerThread = 40, .staticSharedMemory = 1024, .dynamicSharedMemory = 2048, .gridId = 9,
        .cacheConfig.config = {1, 2}, .graphId = node ? 8 : 0, .graphNodeId = node, .channelID = 11, .channelType = 1,
        .clusterX = 12, .localMemoryTotal_v2 = 1ull << 33);
}

void play_kernel(const char *name, int microseconds) {
    uint32_t correlation = play_call(LAUNCH);
    uint64_t start = take_turn(microseconds);
    // CUPTI keeps its own copy of a name.
    run(name ? strdup(name) : NULL, start, device_free_at, correlation, 0);
}

static void *launch_backward(void *microseconds) { return play_kernel("backward", *(int *)microseconds), NULL; }

// As PyTorch's autograd does, on a thread of its own while the caller waits.
void play_backward(int microseconds, int margin) {
    pthread_t thread;
    usleep(margin);
    pthread_create(&thread, NULL, launch_backward, &microseconds);
    pthread_join(thread, NULL);
    usleep(margin);
}

void play_graph(int nodes, int microseconds) {
    for (uint32_t correlation = play_call(GRAPH_LAUNCH), node = 1; (int)node <= nodes; node++) {
        uint64_t start = take_turn(microseconds);
        run("node", start, device_free_at, correlation, node);
    }
}

#define TRANSFER(type, which, id, ...)                                                                                 \
    uint32_t correlation = play_call(id);                                                                              \
    uint64_t start = take_turn(microseconds);                                                                          \
    ADD(type, .kind = which, .bytes = bytes, .start = start, .end = device_free_at, .contextId = 1, .streamId = 7,     \
        .correlationId = correlation, .flags = 1, .graphId = 3, .graphNodeId = 4, .channelID = 5, .channelType = 2,    \
        __VA_ARGS__)

void play_copy(int bytes, int microseconds) {
    TRANSFER(COPY, CUPTI_ACTIVITY_KIND_MEMCPY, MEMCPY, .copyKind = 1, .srcKind = 2, .dstKind = 3);
}

void play_peer_copy(int bytes, int microseconds) {
    TRANSFER(CUpti_ActivityMemcpyPtoP4, CUPTI_ACTIVITY_KIND_MEMCPY2, MEMCPY, .copyKind = 10, .srcKind = 3, .dstKind = 3,
             .srcContextId = 77, .dstDeviceId = 1, .dstContextId = 78);
}

void play_fill(int bytes, int microseconds) {
    TRANSFER(CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_MEMSET, MEMSET, .value = 255, .memoryKind = 3);
}

// The kinds that no call of ours causes, and one that the collector does not know.
void play_the_rest(void) {
    CUpti_ActivityObjectKindId thread = {.pt = {getpid(), gettid()}};
    uint64_t time = now();
    ADD(CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_DRIVER, DRIVER_LAUNCH, time, time + 1, getpid(), gettid(), 9999, 700);
    ADD(CUpti_ActivityExternalCorrelation, .kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION);
    ADD(OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD, 1 << 16, CUPTI_ACTIVITY_OBJECT_THREAD, thread, time, time + 5);
    ADD(OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD, 5 << 16, CUPTI_ACTIVITY_OBJECT_THREAD, thread, time + 5, time + 9);
    ADD(CUpti_ActivityName, .kind = CUPTI_ACTIVITY_KIND_NAME, .objectKind = 2, .objectId = thread, .name = "driver");
    for (int end = 0; end < 2; end++)
        ADD(CUpti_ActivityMarker2, .kind = CUPTI_ACTIVITY_KIND_MARKER, .flags = 2 << end, .timestamp = time + 10 + end,
            .id = 1, .objectKind = 2, .objectId = thread, .name = end ? NULL : "theirs");
    ADD(MARKER_DATA, .kind = CUPTI_ACTIVITY_KIND_MARKER_DATA, .flags = 2, .id = 1, .color = 0xff0000ff, .category = 6);
}

// A kernel that never ends, and so keeps its buffer until a flush by force.
void play_endless_kernel(void) { run("endless", now(), 0, play_call(LAUNCH), 0), has_unfinished = 1; }

void play_drop(int count) { pthread_mutex_lock(&lock), dropped += count, pthread_mutex_unlock(&lock); }

// Hands the buffer over, whatever has happened meanwhile.
void play_late_buffer(void) { pthread_mutex_lock(&lock), deliver(), pthread_mutex_unlock(&lock); }

// Calls of cudaGetLastError, which take 40 bytes each of a buffer and none of a stream.
void play_trivia(int count) {
    while (count--) ADD(CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_RUNTIME, 10, 1, 2);
}

// Launches, as two records each, without the cost of calls or clocks.
void play_flood(int launches) {
    static const char *names[] = {"_Z4gemmPKfS0_Pfiii", "_Z7softmaxIfEvPT_PKS0_ii", "_Z9layerNormPfS_i", "relu"};
    uint64_t time = now();
    uint32_t pid = getpid();
    for (int count = 0; count < launches; count++, time += 2) {
        ADD(CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_RUNTIME, LAUNCH, time, time + 1, pid, pid, ++last_correlation);
        run(names[count % 4], time + 1, time + 2, last_correlation, 0);
    }
}
