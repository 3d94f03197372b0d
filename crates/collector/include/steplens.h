/* Lets a process profile itself: CUDA activity and NVTX ranges, as a stream that steplens reads.
 *
 * Link with libsteplens_collector.so, and call steplens_init before the first call of NVTX. Any thread may call these
 * functions, but not from within the writer. A forked child is not profiled until it calls steplens_init itself.
 */

#ifndef STEPLENS_H
#define STEPLENS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What each function returns. steplens_message tells more. */
enum {
    STEPLENS_OK = 0,
    STEPLENS_ERROR_STATE = 1,    /* Called out of order, or from the writer. */
    STEPLENS_ERROR_NO_CUDA = 2,  /* STEPLENS_CUDA_REQUIRED could not be met. */
    STEPLENS_ERROR_WRITER = 3,   /* The writer failed, now or earlier. */
    STEPLENS_ERROR_SYSTEM = 4,   /* No memory or no thread. */
    STEPLENS_ERROR_ARGUMENT = 5
};

enum {
    STEPLENS_CUDA_IF_AVAILABLE = 0, /* Without a driver or CUPTI, or beside another profiler, record NVTX alone. */
    STEPLENS_CUDA_REQUIRED = 1,     /* Fail instead. */
    STEPLENS_CUDA_OFF = 2
};

/* Both functions are called on the profiler's own thread, and return 0 for success. */
typedef struct steplens_writer {
    /* Takes one whole frame, which is valid until it returns. After a failure it is not called again. */
    int (*write)(void *context, const void *frame, size_t size);
    /* May be null. Called once, last, if write was ever called. */
    int (*close)(void *context);
    void *context;
} steplens_writer;

/* Begin with STEPLENS_CONFIG_DEFAULT. */
typedef struct steplens_config {
    size_t struct_size;           /* Lets later releases add fields. */
    size_t buffer_bytes;          /* A frame is written once it has this size. */
    uint32_t flush_period_millis; /* Or after this time, so a crash loses no more. 0 is never. */
    uint32_t async_allocations;   /* Whether calls of cudaMallocAsync, cudaFreeAsync and their like are kept. */
    uint32_t cuda;                /* A STEPLENS_CUDA_ value. */
    const char *cupti_path;       /* Null for $STEPLENS_CUPTI, or else a search. */
} steplens_config;

#define STEPLENS_CONFIG_DEFAULT {sizeof(steplens_config), 1 << 20, 1000, 0, STEPLENS_CUDA_IF_AVAILABLE, NULL}

/* Writes the stream's header and gets ready, but collects nothing yet. config may be null. After a success,
 * steplens_message says what will be missing and why, or is empty. After a failure no thread is left. */
int steplens_init(const steplens_writer *writer, const steplens_config *config);

/* Turn collection on and off, any number of times. When steplens_stop returns, the writer has all finished records. */
int steplens_start(void);
int steplens_stop(void);

/* Writes the rest and closes the writer; steplens_init may follow. It is called at exit if you have not, and does
 * nothing before steplens_init. */
int steplens_shutdown(void);

/* What the calling thread's last call had to say. Never null, and valid until that thread's next call. */
const char *steplens_message(void);

#ifdef __cplusplus
}
#endif

#endif
