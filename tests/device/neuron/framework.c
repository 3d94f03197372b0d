// A stand-in for a framework's extension: linked against the runtime, and loaded with local scope.

#include <pthread.h>
#include <stdint.h>
#include <string.h>

int nrt_init(int, const char *, const char *);
void nrt_close(void);
int nrt_load(const void *, size_t, int32_t, int32_t, void **);
int nrt_execute(void *, const void *, void *);
int nrt_execute_repeat(void *, const void *, void *, int);
int nrta_execute_schedule(void *, const void *, void *, int, void *, uint64_t *);
int nrt_tensor_read(const void *, void *, size_t, size_t);
int nrt_tensor_write(void *, const void *, size_t, size_t);
__attribute__((weak)) int nrt_sys_trace_start(void *);
__attribute__((weak)) int nrt_sys_trace_fetch_events(char **, size_t *, const void *);

static void *models[64];
static int model_count;

int begin(void) { return nrt_init(1, "a", "b"); }
void end(void) { nrt_close(); }
int load(const char *script) { return nrt_load(script, strlen(script), -1, 1, &models[model_count]) ? -1 : model_count++; }
int run(int model) { return nrt_execute(models[model], (void *)1, (void *)2); }
int repeat(int model, int count) { return nrt_execute_repeat(models[model], (void *)1, (void *)2, count); }
int download(int size) { return nrt_tensor_read((void *)5, (void *)6, 7, size); }
int upload(int size) { return nrt_tensor_write((void *)5, (void *)6, 7, size); }
int start_trace(void) { return nrt_sys_trace_start(NULL); }

int schedule(int model) {
    uint64_t number = 0;
    return nrta_execute_schedule(models[model], (void *)1, (void *)2, 3, (void *)4, &number) || number != 77;
}

static void *work(void *model) { return (void *)(intptr_t)run((intptr_t)model); }

int run_on_worker(int model) {
    pthread_t worker;
    void *status;
    return pthread_create(&worker, NULL, work, (void *)(intptr_t)model) || pthread_join(worker, &status) || status;
}

int count_traced_executions(void) {
    char *json;
    size_t size;
    int ends = 0;
    if (nrt_sys_trace_fetch_events(&json, &size, NULL)) return -1;
    while ((json = strstr(json + 1, "nc_exec_running"))) ends++;
    return ends / 2;
}
