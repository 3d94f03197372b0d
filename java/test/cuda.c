/* Makes the stand-in for CUPTI, tests/device/cupti.c, report some work. */

#include <jni.h>
#include <stdint.h>

void play_kernel(const char *name, int microseconds);
uint32_t play_call(uint32_t callback_id);

enum { MALLOC_ASYNC = 373 };

JNIEXPORT void JNICALL Java_steplens_Scenarios_allocateAndLaunch(JNIEnv *env, jclass class, jint microseconds) {
    play_call(MALLOC_ASYNC);
    play_kernel("gather", microseconds);
}
