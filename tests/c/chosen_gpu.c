// Checks that the default device is the GPU whose number is the argument, or else that the error mentions the argument.
#include "check.h"

int main(int count, char **arguments) {
    deepmap_device device;
    CHECK(count == 2);
    if (deepmap_get_device(&device) != DEEPMAP_OK) {
        CHECK(strlen(arguments[1]) > 1 && strstr(deepmap_last_error(), arguments[1]));
        return 0;
    }
    CHECK(device.kind == DEEPMAP_DEVICE_CUDA && device.number == arguments[1][0] - '0');
    return 0;
}
