// Measures the collector through its C API. bench/collector builds and runs it.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <steplens.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

// A burst fits into the collector's buffers, so the cheaper path of a drop is not what is measured.
enum { BURST = 100000, BURSTS = 101 };

static int keep(void *file, const void *frame, size_t size) { return fwrite(frame, size, 1, file) != 1; }

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static double peak_mebibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024.0;
}

static int by_value(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static void ranges(int count) {
    while (count--) nvtxRangePushA("a range of the model"), nvtxRangePop();
}

// Each of `count` is two records. The process's time is that of making them and of writing them.
static void measure(const char *what, void (*make)(int), int is_own) {
    double each[BURSTS], early_peak = 0, start = seconds(CLOCK_PROCESS_CPUTIME_ID);
    for (int burst = 0; burst < BURSTS; burst++) {
        if (is_own) steplens_start();
        double before = seconds(CLOCK_THREAD_CPUTIME_ID);
        make(BURST);
        each[burst] = (seconds(CLOCK_THREAD_CPUTIME_ID) - before) * 1e9 / BURST;
        if (is_own) steplens_stop();
        else nanosleep(&(struct timespec){0, 100000000}, NULL);
        if (burst == BURSTS / 10) early_peak = peak_mebibytes();
    }
    double rate = 2e-6 * BURST * BURSTS / (seconds(CLOCK_PROCESS_CPUTIME_ID) - start);
    qsort(each, BURSTS, sizeof *each, by_value);
    printf("%s: %.0f ns a pair on the program's thread (median burst)", what, each[BURSTS / 2]);
    if (is_own) printf(", %.1f million records a second of CPU time", rate);
    printf(", peak %.0f MiB after a tenth and %.0f MiB at the end\n", early_peak, peak_mebibytes());
}

int main(int count, char **words) {
    if (count < 3) return measure("NVTX under record", ranges, 0), 0;
    steplens_writer writer = {keep, NULL, fopen(words[2], "w")};
    if (steplens_init(&writer, NULL)) return fprintf(stderr, "%s\n", steplens_message()), 1;
    if (!strcmp(words[1], "nvtx")) measure("NVTX", ranges, 1);
    else measure("Launches and kernels", dlsym(dlopen(getenv("STEPLENS_CUPTI"), RTLD_NOW), "play_flood"), 1);
    return steplens_shutdown();
}
