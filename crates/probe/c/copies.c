// Wraps memcpy and memmove, and the forms that _FORTIFY_SOURCE makes of them.

#include "probe.h"

typedef void *copier(void *, const void *, size_t);

void __chk_fail(void) __attribute__((noreturn));

SLOW static void *sample_copy(void *to, const void *from, size_t size, copier *copy) {
    enter();
    uint64_t weight = weigh(&self.copies, size);
    if (weight) KEEPING_ERRNO(steplens_copying(weight));
    leave();
    return copy(to, from, size);
}

INLINE void *counted(void *to, const void *from, size_t size, copier *copy) {
    if (!UNLIKELY(self.is_inside) && is_due(&self.copies, size)) return sample_copy(to, from, size, copy);
    return copy(to, from, size);
}

EXPORT void *memcpy(void *to, const void *from, size_t size) { return counted(to, from, size, next.memcpy); }
EXPORT void *memmove(void *to, const void *from, size_t size) { return counted(to, from, size, next.memmove); }

EXPORT void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
    if (UNLIKELY(size > room)) __chk_fail();
    return counted(to, from, size, next.memcpy);
}

EXPORT void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
    if (UNLIKELY(size > room)) __chk_fail();
    return counted(to, from, size, next.memmove);
}
