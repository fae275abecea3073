// Holds each row of the hook table to NVIDIA's prototype. It passes by compiling.
#include <cstddef>
#include <cstdint>

#include "core/loader/cuda_headers.h"

#include <cuda_runtime_api.h>

// Declared only in nvcc's own generated code, or no longer declared.
extern "C" {
int __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);
void **__cudaRegisterFatBinary(void *);
int __cudaGetKernel(cudaKernel_t *, const void *);
int __cudaRegisterFunction(void **, const char *, char *, const char *, int, uint3 *, uint3 *,
                           dim3 *, dim3 *, int *);
int cudaGetDeviceProperties_v2(cudaDeviceProp *, int);
int cudaThreadSynchronize();
}

// Each of NVIDIA's parameters has the size of the shim's. Only register parameters may be added.
template <typename R, typename... Theirs, typename... Ours>
constexpr bool passes_through(R (*)(Theirs...), int (*)(Ours...)) {
    const size_t theirs[] = {sizeof(Theirs)..., 0};
    const size_t ours[] = {sizeof(Ours)..., 0};
    bool fits = sizeof...(Ours) == sizeof...(Theirs) ||
                (sizeof...(Ours) > sizeof...(Theirs) && sizeof...(Ours) <= 6);
    for (size_t i = 0; fits && i < sizeof...(Theirs); i++)
        fits = theirs[i] == ours[i];
    return fits;
}

#define CHECK_ROW(symbol, per_thread, name, role, parameters, ...)         \
    static_assert(passes_through(static_cast<decltype(&name)>(nullptr),    \
                                 static_cast<int(*) parameters>(nullptr)), \
                  #name);
#define RUNTIME_ROW CHECK_ROW
#define DRIVER_ROW CHECK_ROW
#include "hooks/table.h"
