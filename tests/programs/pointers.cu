// Bad pointers, given to kernels, copies and frees. "made: X" and "freed: X" mark the lines that
// the report of scenario X must also name.
#include <cudaguard.h>

#include "pointer_kernels.cuh"
#include "scenario.cuh"

// So large that a real driver gives the block pages of its own, and unmaps them when it is freed.
constexpr int N = 1 << 24;
constexpr size_t BYTES = N * sizeof(float);
#define GRID N / 256, 256

static float *good() {
    float *block = nullptr;
    cudaMalloc(&block, BYTES);
    return block;
}

static int healthy() {
    float *out = good(), *in = good(), *gone = good(), on_host = 0;
    cudaFree(gone);
    for (float *unused : {gone, &on_host, (float *)nullptr, in + N})
        blur<<<GRID>>>(out, unused, 0);
    return finish();
}

static int null() {
    blur<<<GRID>>>(good(), nullptr, N); // guilty: null
    return finish();
}

static int host() {
    std::vector<float> in(N);
    blur<<<GRID>>>(good(), in.data(), N); // guilty: host
    return finish();
}

static int freed() {
    float *out = good(), *in;
    cudaMalloc(&in, BYTES);     // made: freed
    cudaFree(in);               // freed: freed
    blur<<<GRID>>>(out, in, N); // guilty: freed
    return finish();
}

static int worst() {
    float *gone = good(), on_host = 0;
    cudaFree(gone);
    add_three<<<1, 1>>>(nullptr, &on_host, gone); // guilty: worst
    return finish();
}

static int host_and_null() {
    float on_host = 0;
    add_three<<<1, 1>>>(nullptr, &on_host, good()); // guilty: host-and-null
    return finish();
}

static int reused() {
    float *in = good(), *out = good();
    cudaFree(in);
    cudaMalloc(&in, BYTES);                // made: reused
    blur<<<N / 4, 256>>>(out, in, 64 * N); // guilty: reused
    return finish();
}

static int no_sizeof() {
    float *in, *out = good();
    cudaMalloc(&in, N);         // made: no-sizeof
    blur<<<GRID>>>(out, in, N); // guilty: no-sizeof
    return finish();
}

static int unchecked() {
    float *out = good();
    for (int blocks : {1, 1, 1, N})
        fill_unchecked<<<blocks, 64>>>(out, 0.1f); // guilty: unchecked
    return finish();
}

static int past_end() {
    float *out = good();
    blur<<<GRID>>>(out, out + N, N); // guilty: past-end
    return finish();
}

static int pooled() {
    float *out = good(), *in;
    cudaMallocAsync(&in, BYTES, nullptr); // made: pooled
    cudaFreeAsync(in, nullptr);           // freed: pooled
    cudaDeviceSynchronize();
    blur<<<GRID>>>(out, in, N); // guilty: pooled
    return finish();
}

static int pinned() {
    float *out = good(), *in;
    cudaMallocHost(&in, BYTES); // made: pinned
    cudaFreeHost(in);           // freed: pinned
    blur<<<GRID>>>(out, in, N); // guilty: pinned
    return finish();
}

static int managed() {
    float *out = good(), *in;
    cudaMallocManaged(&in, BYTES); // made: managed
    cudaFree(in);                  // freed: managed
    blur<<<GRID>>>(out, in, N);    // guilty: managed
    return finish();
}

static int unmapped() {
    float *out = good(), *in = (float *)new_mapping();
    DRIVER(cuMemUnmap)((CUdeviceptr)in, MAPPING_SIZE); // freed: unmapped
    blur<<<1, 1>>>(out, in, 1);                        // guilty: unmapped
    return finish();
}

static int pitched() {
    float *out;
    size_t pitch;
    cudaMallocPitch(&out, &pitch, 100, 8);                           // made: pitched
    blur<<<1, 1>>>(out + 7 * pitch / sizeof *out, (float *)WILD, 1); // guilty: pitched
    return finish();
}

static int reset() {
    float *in;
    cudaMalloc(&in, BYTES);    // made: reset
    cudaDeviceReset();         // freed: reset
    blur<<<1, 1>>>(in, in, 1); // guilty: reset
    return finish();
}

static int other_gpu() {
    float *in = good();
    cudaSetDevice(1);
    blur<<<GRID>>>(good(), in, N); // guilty: other-gpu
    return finish();
}

static int in_struct() {
    image picture = {N, good()};
    cudaFree(picture.pixels);    // freed: in-struct
    brighten<<<GRID>>>(picture); // guilty: in-struct
    return finish();
}

static int unmangled() {
    float *out = good(), *in = good();
    cudaFree(in);                     // freed: unmangled
    blur_plain<<<GRID>>>(out, in, N); // guilty: unmangled
    return finish();
}

static int packed() {
    struct __attribute__((packed)) {
        float *out, *in;
        int n;
    } buffer = {good(), good(), 1};
    size_t size = sizeof buffer;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (void *)blur);
    cudaFree(buffer.in);                                                // freed: packed
    DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, 0, 0, extra); // guilty: packed
    return finish();
}

static int misaligned() {
    copy_wide<<<1, 1>>>((float4 *)good(), (float4 *)(good() + 1)); // guilty: misaligned
    return finish();
}

// The free comes after the launch, in the stream's order, so it is innocent.
static int freed_later() {
    int *target;
    cudaMallocAsync(&target, 64, nullptr);
    store_later<<<1, 1>>>((int *)((char *)target + 2), 300); // guilty: freed-later
    cudaFreeAsync(target, nullptr);
    return finish();
}

static int unwatched() {
    cudaFree(good());
    cudaguard_set_mode("off");
    float *in = good();
    cudaguard_set_mode("sync");
    blur<<<GRID>>>(nullptr, in, N);
    return finish();
}

static float on_host[1024];

static int wrong_direction() {
    cudaMemcpy(on_host, good(), 64, cudaMemcpyHostToDevice); // guilty: wrong-direction
    return finish();
}

static int long_copy() {
    float *out;
    cudaMalloc(&out, 1000);                                 // made: long-copy
    cudaMemcpy(out + 50, on_host, 4096, cudaMemcpyDefault); // guilty: long-copy
    return finish();
}

static int copy_of_freed() {
    float *in = good();
    cudaFree(in);                                        // freed: copy-of-freed
    cudaMemcpy(on_host, in, 64, cudaMemcpyDeviceToHost); // guilty: copy-of-freed
    return finish();
}

static int long_fill() {
    float *out;
    cudaMalloc(&out, 1000);   // made: long-fill
    cudaMemset(out, 0, 4000); // guilty: long-fill
    return finish();
}

static int fill_of_variable() {
    float *out = good();
    cudaMemset(&out, 0, 8); // guilty: fill-of-variable
    return finish();
}

static int double_free() {
    float *block = good(), *other = good();
    cudaFree(block); // freed: double-free
    cudaFree(block); // guilty: double-free
    cudaFree(other);
    return finish();
}

static int inner_free() {
    float *block;
    cudaMalloc(&block, 1000); // made: inner-free
    cudaFree(block + 4);      // guilty: inner-free
    return finish();
}

static int host_free() {
    good();
    cudaFree(on_host); // guilty: host-free
    return finish();
}

static int pinned_free() {
    float *block;
    cudaMallocHost(&block, 1000); // made: pinned-free
    cudaFree(block);              // guilty: pinned-free
    return finish();
}

static int free_after_reset() {
    float *block = good();
    cudaDeviceReset();
    cudaFree(block);
    cudaGetLastError();
    return finish();
}

static const scenario scenarios[] = {
    {"healthy", healthy},
    {"null", null},
    {"host", host},
    {"freed", freed},
    {"worst", worst},
    {"host-and-null", host_and_null},
    {"reused", reused},
    {"no-sizeof", no_sizeof},
    {"unchecked", unchecked},
    {"past-end", past_end},
    {"pooled", pooled},
    {"pinned", pinned},
    {"managed", managed},
    {"unmapped", unmapped},
    {"pitched", pitched},
    {"reset", reset},
    {"other-gpu", other_gpu},
    {"in-struct", in_struct},
    {"unmangled", unmangled},
    {"packed", packed},
    {"misaligned", misaligned},
    {"freed-later", freed_later},
    {"unwatched", unwatched},
    {"wrong-direction", wrong_direction},
    {"long-copy", long_copy},
    {"copy-of-freed", copy_of_freed},
    {"long-fill", long_fill},
    {"fill-of-variable", fill_of_variable},
    {"double-free", double_free},
    {"inner-free", inner_free},
    {"host-free", host_free},
    {"pinned-free", pinned_free},
    {"free-after-reset", free_after_reset},
};

int main(int argc, char **argv) {
    return run_scenario(scenarios, argc, argv);
}
