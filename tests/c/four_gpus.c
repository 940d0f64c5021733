// A library that passes for the driver of four GPUs, as far as opening one goes. With INIT_STATUS=34 it is a toolkit's stub.
#include <stddef.h>
#include <stdint.h>

enum { SUCCESS = 0, INVALID_CONTEXT = 201, NOT_SUPPORTED = 801 };

static char contexts[4];

int cuInit(unsigned flags) { return flags ? NOT_SUPPORTED : INIT_STATUS; }
int cuDeviceGetCount(int *count) { return *count = sizeof contexts, SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceGetName(char *name) { return *name = 0, SUCCESS; }
int cuDeviceGetAttribute(int *value) { return *value = 0, SUCCESS; }
int cuDevicePrimaryCtxRetain(char **context, int device) { return *context = &contexts[device], SUCCESS; }
int cuCtxGetId(char *context, uint64_t *id) { return *id = (uint64_t)(context - contexts), SUCCESS; }
int cuCtxGetCurrent(char **context) { return *context = NULL, SUCCESS; }
int cuCtxGetDevice(void) { return INVALID_CONTEXT; }
int cuCtxPushCurrent_v2(void) { return SUCCESS; }
int cuCtxPopCurrent_v2(void) { return SUCCESS; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = 4096, SUCCESS; }

#define REFUSED(name) \
    int cu##name(void) { return NOT_SUPPORTED; }
REFUSED(DriverGetVersion) REFUSED(GetErrorName) REFUSED(GetErrorString) REFUSED(DeviceTotalMem_v2)
REFUSED(DevicePrimaryCtxRelease_v2) REFUSED(CtxSetCurrent) REFUSED(CtxSynchronize) REFUSED(MemAlloc_v2)
REFUSED(MemAllocManaged) REFUSED(MemFree_v2) REFUSED(MemHostAlloc) REFUSED(MemFreeHost) REFUSED(MemHostRegister_v2)
REFUSED(MemHostUnregister) REFUSED(MemPrefetchAsync) REFUSED(MemAdvise) REFUSED(MemcpyAsync) REFUSED(PointerGetAttributes)
REFUSED(StreamCreate) REFUSED(StreamDestroy_v2) REFUSED(StreamQuery) REFUSED(StreamSynchronize) REFUSED(StreamWaitEvent)
REFUSED(EventCreate) REFUSED(EventDestroy_v2) REFUSED(EventRecord) REFUSED(EventQuery) REFUSED(EventSynchronize)
REFUSED(ModuleLoadData) REFUSED(ModuleUnload) REFUSED(ModuleGetFunction) REFUSED(LaunchKernel)
