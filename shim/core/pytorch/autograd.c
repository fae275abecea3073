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

cg_name cg_backward_node_name(const cg_stack *native) {
    for (size_t i = 0; i < native->count; i++) {
        cg_name name = cg_qualified_name(native->frames[i].function);
        if (!cg_starts_with(name.text, "torch::autograd::") || !cg_ends_with(name.text, "::apply"))
            continue;
        name.text[strlen(name.text) - strlen("::apply")] = '\0';
        return cg_plain_name(name.text);
    }
    return (cg_name){""};
}

void cg_name_backward_op(cg_finding *finding) {
    cg_name op = cg_backward_node_name(&finding->native);
    /* A custom function's own frames name it. */
    if (!op.text[0] || cg_equal(op.text, "PyNode") || cg_equal(op.text, "CppNode"))
        return;
    cg_add_string(finding, "backward_op", op.text);
    cg_add_detail(finding, "op", "%s, in the backward pass", op.text);
}

void cg_note_backward_site(cg_finding *finding) {
    cg_add_note(finding, "The op failed in backward(), and not in its forward line.");
}
