// A PyTorch extension that keeps an address, and not the tensor.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

extern "C" void launch_blur(float *out, const float *in, int n);

static const float *remembered;

static void remember(const at::Tensor &input) {
    remembered = input.const_data_ptr<float>();
}

static void blur(const at::Tensor &output) {
    launch_blur(output.mutable_data_ptr<float>(), remembered, static_cast<int>(output.numel()));
}

TORCH_LIBRARY(example, library) {
    library.def("remember", remember);
    library.def("blur", blur);
}
