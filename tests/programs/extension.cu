// Stands for a Python package's compiled extension.
#include "kernels.cuh"

extern "C" void launch() {
    store_one<<<1, 1>>>(nullptr);
}
