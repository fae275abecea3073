#include "core/diagnose/errors.h"

static const struct {
    int code;
    const char *runtime, *driver;
} names[] = {
#include "core/diagnose/error_names.def"
};

static const cg_error errors[] = {
    {4, CG_KIND_HARMLESS, "api.other", NULL},
    {600, CG_KIND_HARMLESS, "api.other", NULL},
    {704, CG_KIND_HARMLESS, "api.other", NULL},
    {705, CG_KIND_HARMLESS, "api.other", NULL},
    {712, CG_KIND_HARMLESS, "api.other", NULL},
    {713, CG_KIND_HARMLESS, "api.other", NULL},

    {214, CG_KIND_STICKY, "fault.hardware",
     "the GPU's memory had an error that ECC could not correct"},
    {220, CG_KIND_STICKY, "fault.hardware", "an NVLink had an error that could not be corrected"},
    {226, CG_KIND_STICKY, "fault.other",
     "a kernel made a bad access to another GPU's memory, or the hardware failed"},
    {700, CG_KIND_STICKY, "fault.illegal-address", "a kernel used an illegal memory address"},
    {702, CG_KIND_STICKY, "fault.timeout",
     "a kernel ran too long, and the display watchdog stopped it"},
    {710, CG_KIND_STICKY, "assert.unknown", "an assertion failed in a kernel"},
    {714, CG_KIND_STICKY, "fault.other", "a kernel overflowed or corrupted its stack"},
    {715, CG_KIND_STICKY, "fault.illegal-instruction", "a kernel ran an illegal instruction"},
    {716, CG_KIND_STICKY, "fault.misaligned-address", "a kernel used a misaligned memory address"},
    {717, CG_KIND_STICKY, "fault.other", "a kernel used an address in the wrong memory space"},
    {718, CG_KIND_STICKY, "fault.other", "a kernel jumped to an invalid address"},
    {719, CG_KIND_STICKY, "fault.launch-failure", "a kernel failed while it ran"},
    {721, CG_KIND_STICKY, "fault.other", "a kernel ended without freeing its tensor memory"},
    {810, CG_KIND_STICKY, "fault.other", "the MPS server ended this client"},
    {911, CG_KIND_STICKY, "fault.other", "a device that CUDA was waiting for reported an error"},

    {3, CG_KIND_START, "api.other", NULL},
    {34, CG_KIND_START, "driver.stub",
     "the toolkit's stub was loaded in place of the NVIDIA driver"},
    {35, CG_KIND_START, "driver.too-old", "the NVIDIA driver is too old for this CUDA runtime"},
    {36, CG_KIND_OTHER, "driver.too-old", "this call needs a newer NVIDIA driver"},
    {46, CG_KIND_START, "device.busy", "the GPU is busy or unavailable"},
    {100, CG_KIND_START, "device.none", "CUDA found no GPU"},
    {101, CG_KIND_START, "device.ordinal", "the program asked for a GPU that does not exist"},
    {802, CG_KIND_START, "driver.not-ready", "the NVIDIA driver is not ready"},
    {803, CG_KIND_START, "driver.mismatch",
     "the driver's library and its kernel module differ in version"},
    {804, CG_KIND_START, "driver.mismatch",
     "a forward-compatibility driver was loaded on a GPU that does not support it"},

    {98, CG_KIND_IMAGE, "image.missing", "the kernel is missing, or was built for another GPU"},
    {200, CG_KIND_IMAGE, "image.missing", "the GPU code that was loaded is not valid"},
    {209, CG_KIND_IMAGE, "image.missing", "this build has no code for the GPU"},
    {218, CG_KIND_IMAGE, "image.missing", "the driver could not compile the kernel's PTX"},
    {221, CG_KIND_IMAGE, "library.missing",
     "the driver's PTX compiler, libnvidia-ptxjitcompiler.so.1, could not be loaded"},
    {222, CG_KIND_IMAGE, "image.ptx-too-new",
     "the kernel's PTX is newer than the driver can compile"},
    {223, CG_KIND_IMAGE, "image.missing",
     "the kernel needs its PTX compiled for this GPU, and that is turned off"},
    /* From a look-up by name, this is only an answer. The caller knows which call it was. */
    {500, CG_KIND_IMAGE, "image.missing", "a kernel or variable was not found in the GPU code"},

    {2, CG_KIND_MEMORY, "memory.unknown", "the GPU is out of memory"},

    {9, CG_KIND_OTHER, "launch.configuration", "the launch's grid or block size was refused"},
    {701, CG_KIND_OTHER, "launch.resources",
     "the launch needs more registers or shared memory than the GPU has"},
    {720, CG_KIND_OTHER, "launch.configuration",
     "the cooperative launch has more blocks than can run at once"},
    {912, CG_KIND_OTHER, "launch.configuration", "the launch's cluster size was refused"},

    {900, CG_KIND_CAPTURE, "capture.violation",
     "this call is not allowed while a CUDA graph is being captured"},
    {901, CG_KIND_CAPTURE, "capture.violation",
     "an earlier call spoiled the capture of a CUDA graph"},
    {902, CG_KIND_CAPTURE, "capture.violation", "this call would merge two graph captures"},
    {903, CG_KIND_CAPTURE, "capture.violation", "the graph capture did not begin in this stream"},
    {904, CG_KIND_CAPTURE, "capture.violation",
     "a stream left the graph capture and never rejoined it"},
    {905, CG_KIND_CAPTURE, "capture.violation",
     "captured work would depend on work outside the capture"},
    {906, CG_KIND_CAPTURE, "capture.violation",
     "the default stream was used while a CUDA graph was being captured"},
    {907, CG_KIND_CAPTURE, "capture.violation",
     "an event from a graph capture was waited for or queried"},
    {908, CG_KIND_CAPTURE, "capture.violation",
     "the graph capture was ended by another thread than began it"},
};

const cg_error *cg_error_of(int code) {
    static const cg_error other = {0, CG_KIND_OTHER, "api.other", NULL};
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
    {9, "invalid configuration argument"},
    {13, "invalid device symbol"},
    {34, "driver is a stub library"},
    {35, "driver version is insufficient"},
    {36, "API call is not supported in the installed CUDA driver"},
    {46, "are busy or unavailable"},
    {98, "invalid device function"},
    {100, "no CUDA-capable device"},
    {101, "invalid device ordinal"},
    {200, "device kernel image is invalid"},
    {209, "no kernel image is available"},
    {214, "uncorrectable ECC error"},
    {218, "PTX JIT compilation failed"},
    {220, "uncorrectable NVLink error"},
    {221, "PTX JIT compiler library not found"},
    {222, "compiled with an unsupported toolchain"},
    {223, "PTX JIT compilation was disabled"},
    {226, "Invalid access of peer GPU memory"},
    {400, "invalid resource handle"},
    {700, "illegal memory access"},
    {701, "too many resources requested for launch"},
    {702, "launch timed out and was terminated"},
    {710, "device-side assert triggered"},
    {714, "hardware stack error"},
    {715, "an illegal instruction was encountered"},
    {716, "misaligned address"},
    {717, "operation not supported on global/shared address space"},
    {718, "invalid program counter"},
    {719, "unspecified launch failure"},
    {720, "too many blocks in cooperative launch"},
    {802, "system not yet initialized"},
    {803, "unsupported display driver / cuda driver combination"},
    {804, "forward compatibility was attempted"},
    {900, "operation not permitted when stream is capturing"},
    {901, "previous error during capture"},
    {904, "capturing stream has unjoined work"},
    {905, "dependency created on uncaptured work"},
    {906, "depend on a capturing blocking stream"},
    {907, "event last recorded in a capturing stream"},
    {912, "due to cluster misconfiguration"},
    {0},
};

int cg_current_error_number(int number) {
    static const int renumbered[][2] = {{6, 702},  {7, 701},  {8, 98},   {10, 101}, {11, 1},
                                        {30, 999}, {38, 100}, {39, 214}, {48, 209}, {59, 710},
                                        {72, 714}, {73, 715}, {74, 716}, {77, 700}};
    for (size_t i = 0; i < CG_COUNT(renumbered); i++)
        if (renumbered[i][0] == number)
            return renumbered[i][1];
    return number;
}
