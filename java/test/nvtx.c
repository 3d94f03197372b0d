/* Calls NVTX as a library such as cuDF does: through NVIDIA's headers, with no knowledge of steplens. */

#include <jni.h>
#include <nvtx3/nvToolsExt.h>

JNIEXPORT void JNICALL Java_steplens_Nvtx_push(JNIEnv *env, jclass class, jstring name) {
    const char *text = (*env)->GetStringUTFChars(env, name, NULL);
    nvtxRangePushA(text);
    (*env)->ReleaseStringUTFChars(env, name, text);
}

JNIEXPORT void JNICALL Java_steplens_Nvtx_pop(JNIEnv *env, jclass class) {
    nvtxRangePop();
}

JNIEXPORT void JNICALL Java_steplens_Nvtx_rangeInDomain(JNIEnv *env, jclass class, jint color, jlong payload) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("tables");
    nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .colorType = NVTX_COLOR_ARGB,
        .color = color,
        .payloadType = NVTX_PAYLOAD_TYPE_INT64,
        .payload.llValue = payload,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(domain, "join"),
    };
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxDomainRangePop(domain);
}
