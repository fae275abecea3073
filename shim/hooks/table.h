/* Reads calls.def. The includer defines RUNTIME_ROW and DRIVER_ROW, each as
 * ROW(symbol, per_thread, name, role, parameters, arguments, details...), and gets one for each
 * exported symbol. No include guard: it is read once for each thing that is made from the table. */

#define RUNTIME(name, ...) RUNTIME_ROW(name, false, name, __VA_ARGS__)
#define RUNTIME_PTSZ(name, ...) \
    RUNTIME(name, __VA_ARGS__) RUNTIME_ROW(name##_ptsz, true, name, __VA_ARGS__)
#define RUNTIME_PTDS(name, ...) \
    RUNTIME(name, __VA_ARGS__) RUNTIME_ROW(name##_ptds, true, name, __VA_ARGS__)
#define DRIVER(name, ...) DRIVER_ROW(name, false, name, __VA_ARGS__)
#define DRIVER_PTSZ(name, ...) \
    DRIVER(name, __VA_ARGS__) DRIVER_ROW(name##_ptsz, true, name, __VA_ARGS__)
#define DRIVER_PTDS(name, ...) \
    DRIVER(name, __VA_ARGS__) DRIVER_ROW(name##_ptds, true, name, __VA_ARGS__)

#include "hooks/calls.def"

#undef RUNTIME_ROW
#undef DRIVER_ROW
