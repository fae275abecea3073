/* Refused launches: which number broke which limit. */
#include <inttypes.h>

#include "core/diagnose/diagnose.h"

#define PORTABLE_CLUSTER 8

static void set_broken_limit(cg_finding *finding, cg_cause_id cause, uint64_t value,
                             int64_t limit) {
    finding->cause = cause;
    cg_add_count(finding, "value", value);
    cg_add_number(finding, "limit", limit);
}

static bool check_for_zero(const char *what, dim3 size, cg_finding *finding) {
    if (size.x && size.y && size.z)
        return false;
    set_broken_limit(finding, CG_CAUSE_LAUNCH_CONFIGURATION, 0, 1);
    cg_set_headline(finding, "%s of 0: is the input empty?", what);
    cg_add_fix(finding, "Every size must be at least 1. Skip the launch when there is no work, and "
                        "round up when you divide: (n + threads - 1) / threads.");
    return true;
}

static bool check_axes(const char *what, const char *unit, dim3 size, const int limits[3],
                       cg_finding *finding) {
    const unsigned axes[] = {size.x, size.y, size.z};
    for (int axis = 0; axis < 3; axis++) {
        if (!limits[axis] || axes[axis] <= (unsigned)limits[axis])
            continue;
        set_broken_limit(finding, CG_CAUSE_LAUNCH_CONFIGURATION, axes[axis], limits[axis]);
        cg_set_headline(finding, "%s of %u %s in %c; this GPU allows %d", what, axes[axis], unit,
                        "xyz"[axis], limits[axis]);
        if (axes[axis] > INT32_MAX)
            cg_add_fix(finding, "As a signed number this is %d. Check how it is computed.",
                       (int)axes[axis]);
        else
            cg_add_fix(finding,
                       "Put the largest size in x, or let each thread loop over more work.");
        return true;
    }
    return false;
}

static uint64_t volume_of(dim3 size) {
    uint64_t volume;
    return __builtin_mul_overflow((uint64_t)size.x * size.y, size.z, &volume) ? UINT64_MAX : volume;
}

static bool check_threads(const cg_facts *facts, cg_finding *finding) {
    uint64_t threads = volume_of(facts->shape.block);
    int limit = facts->gpu.max_threads;
    if (!limit || threads <= (uint64_t)limit)
        return false;
    set_broken_limit(finding, CG_CAUSE_LAUNCH_CONFIGURATION, threads, limit);
    cg_set_headline(finding, "block of %" PRIu64 " threads; this GPU allows %d", threads, limit);
    cg_add_fix(finding,
               "Use at most %d threads in a block, and more blocks. The order is "
               "<<<blocks, threads>>>.",
               limit);
    return true;
}

static bool check_shared_memory(const cg_facts *facts, cg_finding *finding) {
    const cg_gpu *gpu = &facts->gpu;
    size_t dynamic = facts->shape.shared_bytes;
    size_t bytes = dynamic + (size_t)facts->kernel_limits.static_shared;
    int limit = gpu->max_shared_opt_in > gpu->max_shared ? gpu->max_shared_opt_in : gpu->max_shared;
    int granted = facts->kernel_limits.max_dynamic_shared;
    if (limit && bytes > (size_t)limit) {
        set_broken_limit(finding, CG_CAUSE_LAUNCH_RESOURCES, bytes, limit);
        cg_set_headline(finding, "%zu bytes of shared memory in a block; this GPU allows %d", bytes,
                        limit);
        cg_add_fix(finding, "Use smaller tiles or fewer stages.");
    } else if (granted && dynamic > (size_t)granted) {
        set_broken_limit(finding, CG_CAUSE_LAUNCH_RESOURCES, dynamic, granted);
        cg_set_headline(finding, "%zu bytes of shared memory in a block; this kernel may use %d",
                        dynamic, granted);
        cg_add_fix(finding,
                   "The GPU has enough, but the kernel must ask for it before the launch:");
        cg_add_fix(
            finding,
            "  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, %zu);",
            dynamic);
    }
    return finding->fixes.count > 0;
}

static bool check_kernel_threads(const cg_facts *facts, cg_finding *finding) {
    const cg_kernel_limits *kernel = &facts->kernel_limits;
    uint64_t threads = volume_of(facts->shape.block);
    if (!kernel->max_threads || threads <= (uint64_t)kernel->max_threads)
        return false;
    set_broken_limit(finding, CG_CAUSE_LAUNCH_RESOURCES, threads, kernel->max_threads);
    cg_set_headline(finding, "block of %" PRIu64 " threads; this kernel allows %d", threads,
                    kernel->max_threads);
    cg_add_number(finding, "registers", kernel->registers);
    if (facts->gpu.max_registers &&
        threads * (uint64_t)kernel->registers > (uint64_t)facts->gpu.max_registers)
        cg_add_fix(
            finding,
            "Each thread needs %d registers, and a block has %d. Use at most %d threads, or give "
            "the kernel __launch_bounds__(%" PRIu64 ").",
            kernel->registers, facts->gpu.max_registers, kernel->max_threads, threads);
    else
        cg_add_fix(finding, "Use at most %d threads, or raise the kernel's __launch_bounds__.",
                   kernel->max_threads);
    return true;
}

/* All the blocks of a cooperative launch must fit on the GPU at once. */
static void explain_cooperative_grid(const cg_facts *facts, cg_finding *finding) {
    uint64_t blocks = volume_of(facts->shape.grid);
    int each = facts->kernel_limits.blocks_per_multiprocessor;
    int64_t limit = (int64_t)each * facts->gpu.multiprocessors;
    if (limit && blocks > (uint64_t)limit) {
        set_broken_limit(finding, CG_CAUSE_LAUNCH_CONFIGURATION, blocks, limit);
        cg_set_headline(finding,
                        "cooperative launch of %" PRIu64 " blocks; this GPU can run %" PRId64
                        " of them at once",
                        blocks, limit);
        cg_add_detail(finding, "limit", "%d blocks on each of %d multiprocessors", each,
                      facts->gpu.multiprocessors);
    }
    cg_add_fix(finding, "All blocks must run at once. Launch at most the number of multiprocessors "
                        "times what cudaOccupancyMaxActiveBlocksPerMultiprocessor gives, and let "
                        "each block loop over more work.");
}

static void explain_cluster(const cg_facts *facts, cg_finding *finding) {
    dim3 cluster = facts->cluster.x ? facts->cluster : facts->kernel_limits.cluster;
    dim3 grid = facts->shape.grid;
    uint64_t blocks = volume_of(cluster);
    if (blocks && (grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z)) {
        cg_set_headline(finding,
                        "a cluster of (%u, %u, %u) blocks does not divide the grid of (%u, %u, %u)",
                        cluster.x, cluster.y, cluster.z, grid.x, grid.y, grid.z);
        cg_add_fix(finding, "Round each size of the grid up to a multiple of the cluster's.");
    } else if (blocks > PORTABLE_CLUSTER) {
        set_broken_limit(finding, CG_CAUSE_LAUNCH_CONFIGURATION, blocks, PORTABLE_CLUSTER);
        cg_set_headline(finding, "a cluster of (%u, %u, %u) blocks is too large", cluster.x,
                        cluster.y, cluster.z);
        cg_add_fix(finding,
                   "Use at most %d blocks in a cluster. Some GPUs allow more, if the kernel "
                   "has cudaFuncAttributeNonPortableClusterSizeAllowed.",
                   PORTABLE_CLUSTER);
    } else {
        if (blocks)
            cg_add_detail(finding, "launch", "cluster (%u, %u, %u)", cluster.x, cluster.y,
                          cluster.z);
        cg_add_fix(
            finding,
            "The cluster's shape must divide the grid, and agree with the kernel's "
            "__cluster_dims__. cudaOccupancyMaxPotentialClusterSize gives its largest size.");
    }
}

void cg_diagnose_launch(const cg_facts *facts, cg_finding *finding) {
    const cg_launch_shape *shape = &facts->shape;
    cg_add_detail(finding, "launch",
                  "grid (%u, %u, %u), block (%u, %u, %u), %zu bytes of shared memory",
                  shape->grid.x, shape->grid.y, shape->grid.z, shape->block.x, shape->block.y,
                  shape->block.z, shape->shared_bytes);
    if (facts->code == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        explain_cooperative_grid(facts, finding);
    if (facts->code == CUDA_ERROR_INVALID_CLUSTER_SIZE)
        explain_cluster(facts, finding);
    /* Which of these a bad size gives depends on the layer and the CUDA version. */
    if (facts->code != CUDA_ERROR_INVALID_VALUE && facts->code != cudaErrorInvalidConfiguration &&
        facts->code != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
        return;
    if (!check_for_zero("grid", shape->grid, finding) &&
        !check_for_zero("block", shape->block, finding) && !check_threads(facts, finding) &&
        !check_axes("block", "threads", shape->block, facts->gpu.max_block, finding) &&
        !check_axes("grid", "blocks", shape->grid, facts->gpu.max_grid, finding) &&
        !check_shared_memory(facts, finding))
        check_kernel_threads(facts, finding);
}
