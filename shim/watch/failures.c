#include "watch/failures.h"

#include <pthread.h>

#include "base/lock.h"
#include "diagnose/errors.h"
#include "stack/symbols.h"
#include "watch/control.h"
#include "watch/faults.h"
#include "watch/findings.h"
#include "watch/inquiry.h"
#include "watch/kernels.h"
#include "watch/thread.h"

/* Code that tries launches on purpose, to find one that works. */
static const char *const autotuner_files[] = {"triton/runtime/autotuner.py", "/select_algorithm.py",
                                              "/coordinate_descent_tuner.py", NULL};
static const char *const autotuner_functions[] = {"benchmark_all_configs", "autotune_to_one_config",
                                                  NULL};
static const char *const autotuner_modules[] = {"libcudnn", "libnvinfer", NULL};

static const char *const runtime_launches[] = {"cudaLaunchKernel", "__cudaLaunchKernel",
                                               "cudaLaunchCooperativeKernel", NULL};

static atomic_bool capture_failed;
static atomic_int start_failure;

static bool is_autotuning(const cg_finding *finding) {
    for (size_t i = 0; i < finding->python.count; i++)
        if (cg_any(cg_ends_with, finding->python.frames[i].file, autotuner_files) ||
            cg_any(cg_equal, finding->python.frames[i].function, autotuner_functions))
            return true;
    for (size_t i = 0; i < finding->native.count; i++)
        if (cg_any(cg_starts_with, cg_base_name(finding->native.frames[i].module),
                   autotuner_modules))
            return true;
    return false;
}

/* A static runtime loads a kernel at its first launch, so the launch fails as a load. */
static bool is_inside_launch(const cg_finding *finding) {
    for (size_t i = 0; i < finding->native.count; i++)
        if (cg_any(cg_starts_with, finding->native.frames[i].function, runtime_launches))
            return true;
    return false;
}

static bool gives_work(cg_role role) {
    return role == CG_ROLE_LAUNCH || role == CG_ROLE_REPLAY || role == CG_ROLE_COPY;
}

static bool allocates(cg_role role) {
    return role == CG_ROLE_ALLOCATE || role == CG_ROLE_PIN;
}

static bool is_refused_work(const cg_call *call, cg_error_kind kind, const cg_finding *finding) {
    if (kind == CG_KIND_CAPTURE)
        return true;
    if (kind == CG_KIND_START || is_autotuning(finding))
        return false;
    return gives_work(call->hook->role) ||
           (kind == CG_KIND_IMAGE &&
            (cg_equal(call->hook->name, "__cudaGetKernel") || is_inside_launch(finding)));
}

/* Failures with equal keys are one finding. A failed start fails every later call the same way. */
static uint64_t key_of(const cg_call *call, int code, const cg_trace *trace) {
    uint64_t key = cg_hash(CG_HASH_SEED, &code, sizeof code);
    if (cg_starts_cuda(call->hook->role) && code != CG_ERROR_OUT_OF_MEMORY)
        start_failure = code;
    if ((cg_error_of(code)->kind == CG_KIND_START || code == start_failure) &&
        code != CG_ERROR_INVALID_DEVICE)
        return key;
    return cg_hash(key ^ cg_trace_hash(trace), &call->bytes,
                   allocates(call->hook->role) ? sizeof call->bytes : 0);
}

static void examine(const cg_call *call, int code, const cg_trace *trace, cg_attempt attempt) {
    cg_inquiry inquiry;
    if (!cg_begin_inquiry(&inquiry, call, code))
        return;
    cg_role role = call->hook->role;
    const cg_kernel *kernel = call->launched ? call->launched : cg_find_kernel(call->kernel, NULL);
    const char *name = kernel ? kernel->name : role == CG_ROLE_NAME ? call->name : NULL;
    inquiry.facts.kernel = cg_demangle(&inquiry.finding->arena, name);
    inquiry.facts.shape = call->shape;
    /* Reading lines loads libdw and the libraries that it needs. A healthy Python job may go on to
     * import other versions of those, and has a Python line to show anyway. */
    inquiry.skips_lines = inquiry.facts.in_python && !gives_work(role);
    bool is_echo = role == CG_ROLE_LAST_ERROR || code == CG_ERROR_CAPTURE_INVALIDATED;
    inquiry.finding->certainty = is_echo ? CG_NOTICED : CG_EXACT;
    cg_finding *finding = cg_end_inquiry(&inquiry, trace);
    if (is_refused_work(call, cg_error_of(code)->kind, finding))
        cg_publish_once(finding, attempt.key);
    else
        cg_hold(finding, attempt, inquiry.facts.in_python);
}

void cg_call_failed(const cg_call *call, int code) {
    cg_error_kind kind = cg_error_of(code)->kind;
    cg_role role = call->hook->role;
    if (kind == CG_KIND_HARMLESS || cg_current_mode() == CG_MODE_OFF)
        return;
    if (kind == CG_KIND_STICKY) {
        cg_fault_surfaced(call, code, false);
        return;
    }
    /* Runtimes look up hundreds of functions that a driver may lack. */
    if (role == CG_ROLE_LOOK_UP && code != CG_ERROR_STUB_LIBRARY)
        return;
    if (role == CG_ROLE_NAME && code == CG_ERROR_SYMBOL_NOT_FOUND)
        return;
    if (role == CG_ROLE_LAST_ERROR && code == call->thread->last_failure)
        return;
    call->thread->last_failure = code;
    /* Once a capture is spoiled, all that follows in it fails too. */
    if (kind == CG_KIND_CAPTURE && atomic_exchange(&capture_failed, true) &&
        code == CG_ERROR_CAPTURE_INVALIDATED)
        return;

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    cg_trace *trace = cg_trace_here();
    cg_attempt attempt = {.key = key_of(call, code, trace),
                          .thread = call->thread->serial,
                          .hook = call->hook,
                          .is_allocation = allocates(role) && kind == CG_KIND_MEMORY};
    if (cg_is_new_failure(attempt))
        examine(call, code, trace, attempt);
    cg_release_trace(trace);
    pthread_setcancelstate(cancel_state, NULL);
}

void cg_call_succeeded(const cg_call *call) {
    cg_role role = call->hook->role;
    bool is_work = gives_work(role) || allocates(role);
    if (is_work || cg_starts_cuda(role))
        cg_note_cuda_started();
    if (cg_has_fresh_notes() && role != CG_ROLE_LAST_ERROR && role != CG_ROLE_LOOK_UP)
        cg_settle_notes((cg_attempt){.thread = call->thread->serial,
                                     .hook = call->hook,
                                     .is_allocation = allocates(role)},
                        is_work);
}

void cg_failures_after_fork(void) {
    capture_failed = false;
}
