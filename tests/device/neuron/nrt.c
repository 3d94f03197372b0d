// A stand-in for AWS Neuron's runtime. A model is a script, which says how long it runs and what goes wrong:
//
//   NAME HOST_US DEVICE_US CORES FAULT
//
// An execution blocks for HOST_US, and each core runs for exactly DEVICE_US by the device's clock, from the handover on.
// So one with little HOST_US is asynchronous. The NAME `null` is JSON's. An event can be fetched once its time has come.
//
// NRT_LOG names a file for what is asked of the trace. NRT_QUIRKS may hold `monotonic`, `threadless`, `same-id`,
// `refuse` and `garbage`.

#define _GNU_SOURCE
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct model {
    char name[64], fault[32];
    uint64_t host_us, device_us;
    int cores;
};

static struct event {
    uint64_t time;
    char json[400];
} events[1 << 14];
static size_t event_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t last_execution, last_tracking_id;
static _Atomic bool is_open, is_tracing;

static bool has_quirk(const char *quirk) { return getenv("NRT_QUIRKS") && strstr(getenv("NRT_QUIRKS"), quirk); }

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(has_quirk("monotonic") ? CLOCK_MONOTONIC : CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void note(const char *what, const char *detail) {
    FILE *log = getenv("NRT_LOG") ? fopen(getenv("NRT_LOG"), "a") : NULL;
    if (log) fprintf(log, "%s%s\n", what, detail), fclose(log);
}

static void add(const char *type, const char *phase, uint64_t id, uint64_t time, const char *data) {
    char thread[40] = "";
    if (!has_quirk("threadless")) sprintf(thread, "\"thread_id\": %d, ", gettid());
    pthread_mutex_lock(&lock);
    if (is_tracing && event_count < sizeof events / sizeof *events) {
        struct event *event = &events[event_count++];
        event->time = time;
        snprintf(event->json, sizeof event->json,
                 "{\"event_type\": \"%s\", \"phase\": \"%s\", \"tracking_id\": %" PRIu64
                 ", %s\"timestamp_ns\": %" PRIu64 ", \"data\": {%s}}",
                 type, phase, id, thread, time, data);
    }
    pthread_mutex_unlock(&lock);
}

static int run(const struct model *model) {
    if (!is_open) return 13;
    if (!strcmp(model->fault, "fail")) return 1003;
    uint64_t execution = has_quirk("same-id") ? 1 : ++last_execution, start = now(), id = ++last_tracking_id;
    char data[200], name[70];
    sprintf(name, strcmp(model->name, "null") ? "\"%s\"" : "%s", model->name);
    if (strcmp(model->fault, "no-handover")) {
        sprintf(data, "\"exec_id\": %" PRIu64, execution);
        add("kbl_exec_pre", "start", id, start, data);
        add("kbl_exec_pre", "stop", id, start + 1000, "");
    }
    for (int core = 0; core < model->cores && strcmp(model->fault, "no-execution"); core++) {
        // The device's clock has an origin of its own, and the host learns of the end late.
        uint64_t device = 5000000 + start % 1000000007, duration = model->device_us * 1000;
        sprintf(data, "\"nc_timestamp_ns\": %" PRIu64 ", \"exec_id\": \"%" PRIu64 "\", \"device_core_idx\": %d, \"model_name\": %s",
                device, execution, core, name);
        add("nc_exec_running", "start", id = ++last_tracking_id, strcmp(model->fault, "zero-time") ? start + 2000 : 0, data);
        sprintf(data, "\"nc_timestamp_ns\": %" PRIu64, device + duration);
        if (strcmp(model->fault, "no-stop")) add("nc_exec_running", "stop", id, start + duration + 70000, data);
    }
    usleep(model->host_us);
    return 0;
}

int nrt_init(int framework, const char *version, const char *adapter_version) {
    return (is_open = framework == 1 && !strcmp(version, "a") && !strcmp(adapter_version, "b")) ? 0 : 2;
}

void nrt_close(void) {
    note("close", "");
    is_open = false;
}

int nrt_load(const void *neff, size_t size, int32_t core, int32_t cores, struct model **loaded) {
    struct model *it = *loaded = calloc(1, sizeof *it);
    int count = sscanf(neff, "%63s %" SCNu64 " %" SCNu64 " %d %31s", it->name, &it->host_us, &it->device_us, &it->cores, it->fault);
    return count >= 4 && size == strlen(neff) && core == -1 && cores == 1 ? 0 : 2;
}

int nrt_execute(const struct model *model, const void *inputs, void *outputs) {
    return inputs == (void *)1 && outputs == (void *)2 ? run(model) : 2;
}

// It calls an exported function, which a preloaded one replaces.
int nrt_execute_repeat(const struct model *model, const void *inputs, void *outputs, int count) {
    int status = 0;
    while (count-- > 0) status |= nrt_execute(model, inputs, outputs);
    return status;
}

int nrta_execute_schedule(const struct model *model, const void *in, void *out, int queue, void *errors, uint64_t *number) {
    *number = 77;
    return in == (void *)1 && out == (void *)2 && queue == 3 && errors == (void *)4 ? run(model) : 2;
}

// A byte takes a microsecond.
int nrt_tensor_read(const void *tensor, void *to, size_t offset, size_t size) {
    usleep(size);
    return tensor == (void *)5 && to == (void *)6 && offset == 7 ? 0 : 2;
}

int nrt_tensor_write(void *tensor, const void *from, size_t offset, size_t size) {
    usleep(size);
    return tensor == (void *)5 && from == (void *)6 && offset == 7 ? 0 : 2;
}

#ifndef WITHOUT_TRACE
int nrt_sys_trace_config_allocate(void **config) { return (*config = malloc(1)) ? 0 : 4; }
void nrt_sys_trace_config_free(void *config) { free(config); }
void nrt_sys_trace_config_set_max_events_per_nc(void *config, uint64_t most) { (void)config, (void)most; }

void nrt_sys_trace_config_set_capture_enabled_for_event_type(void *config, const char *name, bool is_on) {
    (void)config;
    note(is_on ? "enable " : "disable ", name);
}

int nrt_sys_trace_get_event_types(const char ***names, size_t *count) {
    static const char *all[] = {"nrt_tensor_read", NULL, "kbl_exec_pre", "nc_exec_running"};
    *names = all, *count = 4;
    return 0;
}

int nrt_sys_trace_start(void *config) {
    (void)config;
    note("start", "");
    if (!is_open || is_tracing || has_quirk("refuse")) return 9;
    is_tracing = true;
    return 0;
}

int nrt_sys_trace_stop(void) {
    note("stop", "");
    is_tracing = false;
    return 0;
}

// The newest come first, so that nothing can be paired by position.
int nrt_sys_trace_fetch_events(char **json, size_t *size, const void *options) {
    if (!is_open || !is_tracing || options) abort();
    FILE *out = open_memstream(json, size);
    fputs(has_quirk("garbage") ? "<" : "{\"events\": [", out);
    pthread_mutex_lock(&lock);
    uint64_t time = now();
    size_t written = 0, kept = 0;
    for (size_t index = event_count; index-- > 0;)
        if (events[index].time <= time) fprintf(out, "%s%s", written++ ? "," : "", events[index].json);
    for (size_t index = 0; index < event_count; index++)
        if (events[index].time > time) events[kept++] = events[index];
    event_count = kept;
    pthread_mutex_unlock(&lock);
    fputs("]}", out);
    return fclose(out);
}

void nrt_sys_trace_buffer_free(char *json) { free(json); }
#endif
