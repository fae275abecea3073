// The kernel of the PyTorch extension in tests/jobs/extension_ops.cpp.
#include "pointer_kernels.cuh"

extern "C" void launch_blur(float *out, const float *in, int n) {
    blur<<<(n + 255) / 256, 256>>>(out, in, n); // guilty
}
