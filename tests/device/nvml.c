// A stand-in for NVML. GPU 0 is a stranger's. GPU 1 does what the file at $NVML_SCRIPT says: "pid percent bytes".
// A pid of -1 makes both keep their processes secret. Only GPU 1 tells its power.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { NOT_SUPPORTED = 3, INSUFFICIENT_SIZE = 7 };
struct state { int pid, percent; uint64_t bytes; };
struct process { unsigned pid; uint64_t bytes; unsigned instances[2]; };
struct memory { unsigned version; uint64_t total, reserved, free, used; };

static struct state state_of(uintptr_t device) {
    struct state state = {0};
    FILE *script = fopen(getenv("NVML_SCRIPT"), "r");
    if (script) fscanf(script, "%d %d %lu", &state.pid, &state.percent, &state.bytes), fclose(script);
    return device == 1 ? state : (struct state){state.pid < 0 ? -1 : 1, 55, 1 << 20};
}

int nvmlInit_v2(void) { return getenv("NVML_STATUS") ? atoi(getenv("NVML_STATUS")) : 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 2, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *device) { return *device = index, 0; }
int nvmlDeviceGetName(uintptr_t device, char *name, unsigned size) { return snprintf(name, size, "Stand-in"), 0; }
int nvmlDeviceGetUUID(uintptr_t device, char *id, unsigned size) { return snprintf(id, size, "GPU-%lu-a", device), 0; }
int nvmlDeviceGetUtilizationRates(uintptr_t device, unsigned *rates) { return *rates = state_of(device).percent, 0; }
int nvmlDeviceGetPowerUsage(uintptr_t device, unsigned *power) { return *power = 250500, device ? 0 : NOT_SUPPORTED; }

int nvmlDeviceGetMemoryInfo_v2(uintptr_t device, struct memory *memory) {
    return memory->total = 80ull << 30, memory->used = state_of(device).bytes + 1000, 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(uintptr_t device, unsigned *count, struct process *processes) {
    struct state state = state_of(device);
    unsigned room = *count;
    if (state.pid < 0) return NOT_SUPPORTED;
    if ((*count = state.pid != 0) > room) return INSUFFICIENT_SIZE;
    if (*count) *processes = (struct process){state.pid, state.bytes};
    return 0;
}
