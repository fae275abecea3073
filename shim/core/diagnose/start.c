/* Failures to start CUDA at all. */
#include "core/diagnose/diagnose.h"
#include "core/diagnose/errors.h"

static void describe_driver(const cg_facts *facts, cg_finding *finding) {
    int major = facts->driver_version / 1000;
    int minor = facts->driver_version % 1000 / 10;
    if (major)
        cg_add_string(finding, "driver_cuda",
                      cg_arena_printf(&finding->arena, "%d.%d", major, minor));
    if (major && facts->driver_path)
        cg_add_detail(finding, "libcuda", "%s, for CUDA up to %d.%d", facts->driver_path, major,
                      minor);
    else if (facts->driver_path)
        cg_add_detail(finding, "libcuda", "%s", facts->driver_path);
    cg_add_string(finding, "driver_path", facts->driver_path);
    cg_add_string(finding, "runtime", facts->runtime);
}

static void explain_no_gpu(const cg_facts *facts, cg_finding *finding) {
    if (facts->visible_devices)
        cg_add_fix(finding,
                   "CUDA_VISIBLE_DEVICES is \"%s\", which may hide every GPU. Unset it, "
                   "or name a GPU that exists.",
                   facts->visible_devices);
    cg_add_usual_fix(finding);
}

static void explain_ordinal(const cg_facts *facts, cg_finding *finding) {
    if (facts->has_ordinal)
        cg_add_number(finding, "value", facts->ordinal);
    if (facts->gpu_count)
        cg_add_number(finding, "limit", facts->gpu_count);
    if (facts->has_ordinal && facts->gpu_count)
        cg_set_headline(finding, "GPU %d was asked for, but this process sees %d GPU%s",
                        facts->ordinal, facts->gpu_count, cg_plural((uint64_t)facts->gpu_count));
}

void cg_diagnose_start(const cg_facts *facts, cg_finding *finding) {
    if (facts->code == cudaErrorInsufficientDriver && facts->driver_absent) {
        finding->cause = CG_CAUSE_DRIVER_MISSING;
        finding->headline = "no NVIDIA driver was found: libcuda.so.1 could not be loaded";
        cg_add_note(finding, "CUDA's own message says that the driver is too old. It says that "
                             "when there is none, too.");
    } else if (facts->code == CUDA_ERROR_NOT_INITIALIZED && facts->forked) {
        finding->cause = CG_CAUSE_INIT_FORK;
        finding->headline = "CUDA was used in a forked child of a process that had started it";
    } else if (facts->code == CUDA_ERROR_UNKNOWN) {
        finding->cause = CG_CAUSE_DRIVER_NOT_READY;
        finding->headline = "the NVIDIA driver failed to start, and gave no reason";
    } else if (facts->code == CUDA_ERROR_NOT_FOUND) {
        finding->cause = CG_CAUSE_DRIVER_NOT_READY;
        finding->headline = "the NVIDIA driver could not start, because a part of it was not found";
        cg_add_fix(finding, "This is usual in a container on WSL2 that is given only some of the "
                            "driver's files. Update Docker Desktop, or the NVIDIA Container "
                            "Toolkit. Outside a container, reinstall the driver.");
    }
    describe_driver(facts, finding);
    if (facts->code == CUDA_ERROR_NO_DEVICE)
        explain_no_gpu(facts, finding);
    if (facts->code == CUDA_ERROR_INVALID_DEVICE)
        explain_ordinal(facts, finding);
    if (facts->code == CUDA_ERROR_STUB_LIBRARY && facts->driver_path)
        cg_set_headline(finding, "%s is the toolkit's stub, not the NVIDIA driver",
                        facts->driver_path);
}
