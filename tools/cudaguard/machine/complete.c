#include "machine/complete.h"

#include "core/base/clock.h"
#include "core/diagnose/diagnose.h"
#include "machine/driver.h"
#include "machine/libraries.h"
#include "machine/process_limits.h"
#include "machine/variables.h"

#define DRIVER_TIMEOUT (10 * CG_SECOND)
#define MAX_SCRIPT_SIZE (1 << 20)

static const cg_machine_driver *this_driver(void) {
    static cg_machine_driver driver;
    if (!driver.answered)
        cg_probe_machine_driver(DRIVER_TIMEOUT, &driver);
    return &driver;
}

static void complete_library(cg_finding *finding) {
    const char *file = cg_string_evidence(finding, "file");
    cg_libraries libraries = {0};
    cg_find_system_libraries(&libraries);
    cg_complete_missing_library(
        &libraries, file ? cg_probe_package(&finding->arena, file).version : NULL, finding);
    cg_arena_free(&libraries.arena);
}

/* A variable that is not exported shows only where it is assigned: in the command, in a shell
 * script that it names, or in a shell's trace. */
static void complete_build(cg_finding *finding, char *const *command, const char *output) {
    const char *variable = cg_string_evidence(finding, "variable");
    cg_buffer text = {0};
    for (; *command; command++) {
        cg_bytes script = {0};
        cg_buffer_printf(&text, "%s\n", *command);
        if (cg_ends_with(*command, ".sh") && cg_map_file(*command, &script) &&
            script.size < MAX_SCRIPT_SIZE)
            cg_buffer_append(&text, (const char *)script.data, script.size);
        cg_unmap_file(&script);
    }
    cg_buffer_printf(&text, "\n%s", output ? output : "");
    if (variable) {
        cg_advise_arch_variable(variable, cg_first_capability(this_driver()), finding);
        cg_note_lost_variable(variable, text.data, finding);
    }
    cg_buffer_free(&text);
}

/* A static runtime that finds no driver calls it too old, and calls no hooked function. */
static void complete_old_driver(cg_finding *finding) {
    const cg_machine_driver *driver = this_driver();
    if (driver->answered && !driver->path[0])
        finding->fixes.count = 0;
    if (driver->answered)
        cg_diagnose_start(&(cg_facts){.code = cudaErrorInsufficientDriver,
                                      .driver_absent = !driver->path[0],
                                      .driver_path = driver->path[0] ? driver->path : NULL,
                                      .driver_version = driver->cuda},
                          finding);
    if (finding->fixes.count == 0)
        cg_add_usual_fix(finding);
}

static void name_gpus(cg_finding *finding) {
    const cg_machine_driver *driver = this_driver();
    for (const cg_gpu *gpu = driver->gpus; gpu < driver->gpus + driver->gpu_count; gpu++)
        if (gpu == driver->gpus || !cg_equal(gpu->name, gpu[-1].name))
            cg_add_detail(finding, "gpu", "this machine has a %s (compute capability %d.%d)",
                          gpu->name, gpu->major, gpu->minor);
    if (driver->gpu_count)
        cg_add_fix(finding,
                   "cudaguard doctor finds the file that lacks it, and the build to install.");
}

static void add_limits(cg_finding *finding) {
    cg_shared_memory shared = cg_probe_shared_memory();
    uint64_t locked = cg_locked_memory_limit();
    if (finding->cause == CG_CAUSE_DISTRIBUTED_SHM && shared.total != CG_NO_LIMIT) {
        cg_add_detail(finding, "shm", "/dev/shm has %s here", cg_size(shared.total).text);
        cg_add_count(finding, "limit", shared.total);
    } else if (finding->cause == CG_CAUSE_DISTRIBUTED_MEMLOCK && locked != CG_NO_LIMIT) {
        cg_add_detail(finding, "memlock", "the limit is %s here", cg_size(locked).text);
        cg_add_count(finding, "limit", locked);
    }
}

void cg_complete_finding(cg_finding *finding, char *const *command, const char *output) {
    if (finding->cause == CG_CAUSE_LIBRARY_MISSING)
        complete_library(finding);
    else if (finding->cause == CG_CAUSE_BUILD_ARCH_UNKNOWN)
        complete_build(finding, command, output);
    else if (finding->cause == CG_CAUSE_DRIVER_TOO_OLD &&
             finding->error_code == cudaErrorInsufficientDriver)
        complete_old_driver(finding);
    else if (cg_family_of(finding->cause) == CG_FAMILY_IMAGE)
        name_gpus(finding);
    else if (cg_family_of(finding->cause) == CG_FAMILY_DISTRIBUTED)
        add_limits(finding);
    else
        cg_explain_lost_container(finding);
}
