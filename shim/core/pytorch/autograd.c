#include "core/pytorch/autograd.h"

#include "core/report/names.h"

static const char *const dispatch_prefixes[] = {"c10::",
                                                "at::_ops::",
                                                "at::redispatch::",
                                                "at::wrapper_",
                                                "torch::autograd::VariableType",
                                                "torch::autograd::Engine",
                                                "torch::autograd::Node",
                                                "torch::autograd::python",
                                                "torch::ADInplaceOrView",
                                                "at::cuda::CUDAKernelLaunch",
                                                NULL};

bool cg_is_dispatcher_function(const char *qualified_name) {
    return cg_any(cg_starts_with, qualified_name, dispatch_prefixes);
}

bool cg_is_backward_entry(const cg_frame *frame) {
    static const char *const entries[] = {"backward", "grad", "_engine_run_backward", NULL};
    return cg_contains(frame->file, "torch/autograd/") &&
           cg_any(cg_equal, frame->function, entries);
}

bool cg_module_runs_autograd(const char *path) {
    return cg_starts_with(cg_base_name(path), "libtorch_python");
}

bool cg_is_in_backward(const cg_stack *native) {
    for (size_t i = 0; i < native->count; i++)
        if (cg_starts_with(cg_qualified_name(native->frames[i].function).text,
                           "torch::autograd::Engine::"))
            return true;
    return false;
}

void cg_name_backward_op(cg_finding *finding) {
    for (size_t i = 0; i < finding->native.count; i++) {
        cg_name name = cg_qualified_name(finding->native.frames[i].function);
        if (!cg_starts_with(name.text, "torch::autograd::") || !cg_ends_with(name.text, "::apply"))
            continue;
        *strrchr(name.text, ':') = '\0';
        *strrchr(name.text, ':') = '\0';
        const char *op = strrchr(name.text, ':') + 1;
        if (cg_equal(op, "PyNode") || cg_equal(op, "CppNode"))
            return; /* a custom function, whose own frames name it */
        cg_add_string(finding, "backward_op", op);
        cg_add_detail(finding, "op", "%s, in the backward pass", op);
        return;
    }
}

void cg_note_backward_site(cg_finding *finding) {
    cg_add_note(finding, "This is the call of backward(), not the forward line. To find "
                         "that, run under torch.autograd.set_detect_anomaly(True).");
}
