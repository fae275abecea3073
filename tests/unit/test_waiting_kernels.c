#include "unit.h"

#include "core/probe/waiting_kernels.h"

static void communication_kernels_are_known(void **unused) {
    (void)unused;
    static const char *const names[] = {
        "_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE",
        "_Z29barrier_on_stream_kernel_threadgroupIL13threadgroup_t1EEvii",
        "_Z21rdxn_on_stream_kernelIfL8rdxn_ops5EEviPT_PKS1_mi",
        "oneShotAllReduceKernel",
        "twoshotAllreduceKernel",
        "_ZN10flashinfer23allreduce_fusion_kernel_oneshot_lamportEv",
        "moeAllToAllKernel",
        "allToAllMetadataDevice",
        "moeA2ADispatchKernel",
        "allgather_kernel",
        "reducescatter_kernel",
        "_ZN8pcie_ipc4pushEv",
        "MultiGpuBarrierKernelImpl",
        "multimem_one_shot_reduce_kernel"};
    for (size_t i = 0; i < CG_COUNT(names); i++)
        if (!cg_is_communication_kernel(names[i]))
            fail_msg("%s would be waited for", names[i]);
}

static void other_kernels_are_not(void **unused) {
    (void)unused;
    static const char *const names[] = {"SmallReduceKernel", "reduce_kernel", "DelayKernel",
                                        "vectorized_gather_kernel"};
    for (size_t i = 0; i < CG_COUNT(names); i++)
        assert_false(cg_is_communication_kernel(names[i]));
}

RUN_TESTS(T(communication_kernels_are_known), T(other_kernels_are_not))
