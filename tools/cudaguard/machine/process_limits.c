#include "machine/process_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/diagnose/causes.h"

cg_shared_memory cg_probe_shared_memory(void) {
    struct statvfs status;
    if (statvfs("/dev/shm", &status) != 0)
        return (cg_shared_memory){0, 0};
    if (status.f_blocks == 0)
        return (cg_shared_memory){CG_NO_LIMIT, CG_NO_LIMIT};
    return (cg_shared_memory){(uint64_t)status.f_blocks * status.f_frsize,
                              (uint64_t)status.f_bavail * status.f_frsize};
}

uint64_t cg_locked_memory_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY
               ? CG_NO_LIMIT
               : limit.rlim_cur;
}

bool cg_has_infiniband(void) {
    return access("/dev/infiniband", F_OK) == 0;
}

bool cg_runs_in_container(void) {
    return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
           getenv("container") || getenv("KUBERNETES_SERVICE_HOST") || getenv("APPTAINER_NAME") ||
           getenv("SINGULARITY_NAME");
}

/* A cgroup refuses a device with EPERM. A file's own permissions would give EACCES, and a container
 * that never had the GPU has no such file. */
static bool is_refused_by_cgroup(void) {
    int device = open("/dev/nvidiactl", O_RDONLY | O_CLOEXEC);
    if (device < 0)
        return errno == EPERM;
    close(device);
    return false;
}

void cg_explain_lost_container(cg_finding *finding) {
    if (finding->cause != CG_CAUSE_DEVICE_NONE || !cg_runs_in_container() ||
        !is_refused_by_cgroup())
        return;
    finding->cause = CG_CAUSE_DEVICE_CONTAINER_LOST;
    finding->headline = "this container has the GPU's device files, and may no longer open them";
    finding->fixes.count = 0;
    cg_add_usual_fix(finding);
}
