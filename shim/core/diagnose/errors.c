#include "core/diagnose/errors.h"

static const struct {
    int code;
    const char *runtime, *driver;
} names[] = {
#include "core/diagnose/error_names.def"
};

static const cg_error errors[] = {
    {CUDA_ERROR_DEINITIALIZED, CG_KIND_HARMLESS, CG_CAUSE_API_OTHER, NULL},
    {CUDA_ERROR_NOT_READY, CG_KIND_HARMLESS, CG_CAUSE_API_OTHER, NULL},
    {CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, CG_KIND_HARMLESS, CG_CAUSE_API_OTHER, NULL},
    {CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, CG_KIND_HARMLESS, CG_CAUSE_API_OTHER, NULL},
    {CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, CG_KIND_HARMLESS, CG_CAUSE_API_OTHER, NULL},
    {CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, CG_KIND_HARMLESS, CG_CAUSE_API_OTHER, NULL},

    {CUDA_ERROR_ECC_UNCORRECTABLE, CG_KIND_STICKY, CG_CAUSE_FAULT_HARDWARE,
     "the GPU's memory had an error that ECC could not correct"},
    {CUDA_ERROR_NVLINK_UNCORRECTABLE, CG_KIND_STICKY, CG_CAUSE_FAULT_HARDWARE,
     "an NVLink had an error that could not be corrected"},
    {CUDA_ERROR_CONTAINED, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "a kernel made a bad access to another GPU's memory, or the hardware failed"},
    {CUDA_ERROR_ILLEGAL_ADDRESS, CG_KIND_STICKY, CG_CAUSE_FAULT_ILLEGAL_ADDRESS,
     "a kernel used an illegal memory address"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, CG_KIND_STICKY, CG_CAUSE_FAULT_TIMEOUT,
     "a kernel ran too long, and the display watchdog stopped it"},
    {CUDA_ERROR_ASSERT, CG_KIND_STICKY, CG_CAUSE_ASSERT_UNKNOWN, "an assertion failed in a kernel"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "a kernel overflowed or corrupted its stack"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, CG_KIND_STICKY, CG_CAUSE_FAULT_ILLEGAL_INSTRUCTION,
     "a kernel ran an illegal instruction"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, CG_KIND_STICKY, CG_CAUSE_FAULT_MISALIGNED_ADDRESS,
     "a kernel used a misaligned memory address"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "a kernel used an address in the wrong memory space"},
    {CUDA_ERROR_INVALID_PC, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "a kernel jumped to an invalid address"},
    {CUDA_ERROR_LAUNCH_FAILED, CG_KIND_STICKY, CG_CAUSE_FAULT_LAUNCH_FAILURE,
     "a kernel failed while it ran"},
    {CUDA_ERROR_TENSOR_MEMORY_LEAK, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "a kernel ended without freeing its tensor memory"},
    {CUDA_ERROR_MPS_CLIENT_TERMINATED, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "the MPS server ended this client"},
    {CUDA_ERROR_EXTERNAL_DEVICE, CG_KIND_STICKY, CG_CAUSE_FAULT_OTHER,
     "a device that CUDA was waiting for reported an error"},

    {CUDA_ERROR_NOT_INITIALIZED, CG_KIND_START, CG_CAUSE_API_OTHER, NULL},
    {CUDA_ERROR_STUB_LIBRARY, CG_KIND_START, CG_CAUSE_DRIVER_STUB,
     "the toolkit's stub was loaded in place of the NVIDIA driver"},
    {cudaErrorInsufficientDriver, CG_KIND_START, CG_CAUSE_DRIVER_TOO_OLD,
     "the NVIDIA driver is too old for this CUDA runtime"},
    {cudaErrorCallRequiresNewerDriver, CG_KIND_OTHER, CG_CAUSE_DRIVER_TOO_OLD,
     "this call needs a newer NVIDIA driver"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE, CG_KIND_START, CG_CAUSE_DEVICE_BUSY,
     "the GPU is busy or unavailable"},
    {CUDA_ERROR_NO_DEVICE, CG_KIND_START, CG_CAUSE_DEVICE_NONE, "CUDA found no GPU"},
    {CUDA_ERROR_INVALID_DEVICE, CG_KIND_START, CG_CAUSE_DEVICE_ORDINAL,
     "the program asked for a GPU that does not exist"},
    {CUDA_ERROR_SYSTEM_NOT_READY, CG_KIND_START, CG_CAUSE_DRIVER_NOT_READY,
     "the NVIDIA driver is not ready"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, CG_KIND_START, CG_CAUSE_DRIVER_MISMATCH,
     "the driver's library and its kernel module differ in version"},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, CG_KIND_START, CG_CAUSE_DRIVER_MISMATCH,
     "a forward-compatibility driver was loaded on a GPU that does not support it"},

    {cudaErrorInvalidDeviceFunction, CG_KIND_IMAGE, CG_CAUSE_IMAGE_MISSING,
     "the kernel is missing, or was built for another GPU"},
    {CUDA_ERROR_INVALID_IMAGE, CG_KIND_IMAGE, CG_CAUSE_IMAGE_MISSING,
     "the GPU code that was loaded is not valid"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, CG_KIND_IMAGE, CG_CAUSE_IMAGE_MISSING,
     "this build has no code for the GPU"},
    {CUDA_ERROR_INVALID_PTX, CG_KIND_IMAGE, CG_CAUSE_IMAGE_MISSING,
     "the driver could not compile the kernel's PTX"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, CG_KIND_IMAGE, CG_CAUSE_LIBRARY_MISSING,
     "the driver's PTX compiler, libnvidia-ptxjitcompiler.so.1, could not be loaded"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, CG_KIND_IMAGE, CG_CAUSE_IMAGE_PTX_TOO_NEW,
     "the kernel's PTX is newer than the driver can compile"},
    {CUDA_ERROR_JIT_COMPILATION_DISABLED, CG_KIND_IMAGE, CG_CAUSE_IMAGE_MISSING,
     "the kernel needs its PTX compiled for this GPU, and that is turned off"},
    /* A look-up by name may expect this error. The caller knows which call it was. */
    {CUDA_ERROR_NOT_FOUND, CG_KIND_IMAGE, CG_CAUSE_IMAGE_MISSING,
     "a kernel or variable was not found in the GPU code"},

    {CUDA_ERROR_OUT_OF_MEMORY, CG_KIND_MEMORY, CG_CAUSE_MEMORY_UNKNOWN, "the GPU is out of memory"},

    {cudaErrorInvalidConfiguration, CG_KIND_OTHER, CG_CAUSE_LAUNCH_CONFIGURATION,
     "the launch's grid or block size was refused"},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CG_KIND_OTHER, CG_CAUSE_LAUNCH_RESOURCES,
     "the launch needs more registers or shared memory than the GPU has"},
    {CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, CG_KIND_OTHER, CG_CAUSE_LAUNCH_CONFIGURATION,
     "the cooperative launch has more blocks than can run at once"},
    {CUDA_ERROR_INVALID_CLUSTER_SIZE, CG_KIND_OTHER, CG_CAUSE_LAUNCH_CONFIGURATION,
     "the launch's cluster size was refused"},

    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "this call is not allowed while a CUDA graph is being captured"},
    {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "an earlier call spoiled the capture of a CUDA graph"},
    {CUDA_ERROR_STREAM_CAPTURE_MERGE, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "this call would merge two graph captures"},
    {CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "the graph capture did not begin in this stream"},
    {CUDA_ERROR_STREAM_CAPTURE_UNJOINED, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "a stream left the graph capture and never rejoined it"},
    {CUDA_ERROR_STREAM_CAPTURE_ISOLATION, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "captured work would depend on work outside the capture"},
    {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "the default stream was used while a CUDA graph was being captured"},
    {CUDA_ERROR_CAPTURED_EVENT, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "an event from a graph capture was waited for or queried"},
    {CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, CG_KIND_CAPTURE, CG_CAUSE_CAPTURE_VIOLATION,
     "the graph capture was ended by another thread than began it"},
};

const cg_error *cg_error_of(int code) {
    static const cg_error other = {0, CG_KIND_OTHER, CG_CAUSE_API_OTHER, NULL};
    for (size_t i = 0; i < CG_COUNT(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return &other;
}

const char *cg_error_name(int code, bool driver_layer) {
    for (size_t i = 0; i < CG_COUNT(names); i++)
        if (names[i].code == code)
            return (driver_layer && names[i].driver) || !names[i].runtime ? names[i].driver
                                                                          : names[i].runtime;
    return NULL;
}

const cg_error_message cg_error_messages[] = {
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {CUDA_ERROR_STUB_LIBRARY, "driver is a stub library"},
    {cudaErrorInsufficientDriver, "driver version is insufficient"},
    {cudaErrorCallRequiresNewerDriver, "API call is not supported in the installed CUDA driver"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE, "are busy or unavailable"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {CUDA_ERROR_NO_DEVICE, "no CUDA-capable device"},
    {CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"},
    {CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available"},
    {CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error"},
    {CUDA_ERROR_INVALID_PTX, "PTX JIT compilation failed"},
    {CUDA_ERROR_NVLINK_UNCORRECTABLE, "uncorrectable NVLink error"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "compiled with an unsupported toolchain"},
    {CUDA_ERROR_JIT_COMPILATION_DISABLED, "PTX JIT compilation was disabled"},
    {CUDA_ERROR_CONTAINED, "Invalid access of peer GPU memory"},
    {CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"},
    {CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "launch timed out and was terminated"},
    {CUDA_ERROR_ASSERT, "device-side assert triggered"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, "hardware stack error"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, "operation not supported on global/shared address space"},
    {CUDA_ERROR_INVALID_PC, "invalid program counter"},
    {CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"},
    {CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"},
    {CUDA_ERROR_SYSTEM_NOT_READY, "system not yet initialized"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "unsupported display driver / cuda driver combination"},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, "forward compatibility was attempted"},
    {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"},
    {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "previous error during capture"},
    {CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "capturing stream has unjoined work"},
    {CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work"},
    {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "depend on a capturing blocking stream"},
    {CUDA_ERROR_CAPTURED_EVENT, "event last recorded in a capturing stream"},
    {CUDA_ERROR_INVALID_CLUSTER_SIZE, "due to cluster misconfiguration"},
    {0},
};

int cg_current_error_number(int number) {
    /* The old numbers are in no current header. */
    static const int renumbered[][2] = {{6, CUDA_ERROR_LAUNCH_TIMEOUT},
                                        {7, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES},
                                        {8, cudaErrorInvalidDeviceFunction},
                                        {10, CUDA_ERROR_INVALID_DEVICE},
                                        {11, CUDA_ERROR_INVALID_VALUE},
                                        {30, CUDA_ERROR_UNKNOWN},
                                        {38, CUDA_ERROR_NO_DEVICE},
                                        {39, CUDA_ERROR_ECC_UNCORRECTABLE},
                                        {48, CUDA_ERROR_NO_BINARY_FOR_GPU},
                                        {59, CUDA_ERROR_ASSERT},
                                        {72, CUDA_ERROR_HARDWARE_STACK_ERROR},
                                        {73, CUDA_ERROR_ILLEGAL_INSTRUCTION},
                                        {74, CUDA_ERROR_MISALIGNED_ADDRESS},
                                        {77, CUDA_ERROR_ILLEGAL_ADDRESS}};
    for (size_t i = 0; i < CG_COUNT(renumbered); i++)
        if (renumbered[i][0] == number)
            return renumbered[i][1];
    return number;
}
