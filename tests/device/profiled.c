// A program that profiles itself through steplens.h, and uses each form of NVTX's calls. Its argument says how it ends.

#define _GNU_SOURCE
#undef NDEBUG
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <steplens.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic int frames, closes, failure;

static int write_frame(void *file, const void *frame, size_t size) {
    assert(steplens_stop() == STEPLENS_ERROR_STATE && !closes);
    if (!failure) assert(fwrite(frame, size, 1, file) == 1 && fflush(file) == 0);
    return frames++, failure;
}

static int close_file(void *file) { return closes++, 0; }

static void *work(void *unused) {
    nvtxNameOsThreadA(gettid(), "worker");
    for (int count = 0; count < 5000; count++) nvtxRangePushA("many"), nvtxRangePop();
    return NULL;
}

static void use_all_forms(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"dömain");
    nvtxDomainNameCategoryW(domain, 2, L"second");
    nvtxRangePushA("before the start");
    assert(steplens_start() == STEPLENS_OK);
    assert(nvtxRangePop() == 0 && nvtxRangePop() < 0);

    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, .category = 2};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED, event.message.registered = nvtxDomainRegisterStringA(domain, "own");
    event.payloadType = NVTX_PAYLOAD_TYPE_INT32, event.payload.ullValue = ~0ull << 40, event.payload.iValue = -5;
    assert(nvtxRangePushA("narrow") == 0 && nvtxRangePushW(L"wide ☃") == 1 && nvtxDomainRangePushEx(domain, &event) == 0);
    assert(nvtxDomainRangePop(domain) == 0 && nvtxRangePop() == 1 && nvtxRangePop() == 0);
    event.payloadType = NVTX_PAYLOAD_TYPE_FLOAT, event.payload.fValue = 0.25f;
    event.messageType = NVTX_MESSAGE_TYPE_UNICODE, event.message.unicode = L"float";
    nvtxMarkEx(&event), nvtxMarkA(NULL), nvtxMarkEx(NULL), nvtxRangeEnd(123456);

    pthread_t threads[4];
    for (int index = 0; index < 4; index++) pthread_create(threads + index, NULL, work, NULL);
    for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
    if (!fork()) nvtxMarkA("child"), exit(steplens_start() != STEPLENS_ERROR_STATE);
    int status;
    assert(wait(&status) > 0 && status == 0);

    nvtxRangeId_t range = nvtxRangeStartW(L"past the stop");
    assert(steplens_stop() == STEPLENS_OK);
    nvtxMarkA("stopped"), nvtxRangeEnd(range);
}

int main(int count, char **words) {
    steplens_writer writer = {write_frame, close_file, fopen("out.bin", "w")};
    steplens_config config = STEPLENS_CONFIG_DEFAULT, blank = {0};
    assert(steplens_start() == STEPLENS_ERROR_STATE && steplens_shutdown() == STEPLENS_OK);
    assert(steplens_init(NULL, NULL) == STEPLENS_ERROR_ARGUMENT);
    assert(steplens_init(&writer, &blank) == STEPLENS_ERROR_ARGUMENT);
    failure = 28;
    assert(steplens_init(&writer, NULL) == STEPLENS_ERROR_WRITER && closes == 1);
    frames = closes = failure = 0;

    config.buffer_bytes = 4096, config.flush_period_millis = 20;
    assert(steplens_init(&writer, &config) == STEPLENS_OK && frames == 1);
    puts(steplens_message()), fflush(stdout);
    assert(steplens_init(&writer, &config) == STEPLENS_ERROR_STATE);

    if (!strcmp(words[1], "crash")) {
        steplens_start(), nvtxMarkA("before the crash");
        while (frames < 2) usleep(1000);
        raise(SIGKILL);
    } else if (!strcmp(words[1], "full")) {
        failure = 28, steplens_start(), nvtxMarkA("lost");
        assert(steplens_stop() == STEPLENS_ERROR_WRITER && steplens_start() == STEPLENS_ERROR_WRITER);
        assert(steplens_shutdown() == STEPLENS_ERROR_WRITER && frames == 2 && closes == 1);
    } else {
        use_all_forms();
    }
}
