// Kernels with several kinds of argument. The simulator models them by name.
#pragma once

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void blur(float *out, const float *in, int n) {
    if (INDEX < n)
        out[INDEX] = in[INDEX] / 2;
}

extern "C" __global__ void blur_plain(float *out, const float *in, int n) {
    if (INDEX < n)
        out[INDEX] = in[INDEX] / 2;
}

__global__ void add_three(float *a, float *b, float *c) {
    *a += *b + *c;
}

__global__ void fill_unchecked(float *out, float value) {
    out[INDEX] = value;
}

struct image {
    int count;
    float *pixels;
};

__global__ void brighten(image picture) {
    if (INDEX < picture.count)
        picture.pixels[INDEX] += 1;
}

__global__ void copy_wide(float4 *out, const float4 *in) {
    *out = *in;
}
