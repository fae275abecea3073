#include "core/probe/waiting_kernels.h"

#include "core/base/common.h"

/* clang-format off */
static const char *const communication_parts[] = {
    "ncclKernel", "ncclDevKernel", "ncclSymk", "ncclSymDevKernel", "ncclAllGather", "ncclBroadcast",
    "ncclReduce", "ncclSendRecv",
    "nvshmem", "_on_stream_kernel",
    "symmetric_memory", "multimem_", "one_shot_all_reduce", "two_shot_all_reduce", /* PyTorch */
    "moeA2A", "allgather_kernel", "reducescatter_kernel", "pcie_ipc", /* FlashInfer, TensorRT-LLM */
    "MultiGpuBarrier", /* XLA */
    "cross_device_reduce", "deep_ep", "mscclpp", "mscclKernel", "userbuffers",
    NULL};
/* clang-format on */

/* These match in any letter case, because libraries differ. */
static const char *const communication_words[] = {"allreduce", "alltoall", NULL};

/* A match in the middle of another word does not count, as "allReduce" in "SmallReduce". */
static bool has_word(const char *name, const char *word) {
    for (const char *at = name; (at = strcasestr(at, word)); at++) {
        bool follows_letter = at > name && (at[-1] | ' ') >= 'a' && (at[-1] | ' ') <= 'z';
        if (!follows_letter || *at != *word)
            return true;
    }
    return false;
}

bool cg_is_communication_kernel(const char *name) {
    return cg_any(cg_contains, name, communication_parts) ||
           cg_any(has_word, name, communication_words);
}

/* XLA's timer blocks the stream with this kernel until the host has queued the work to be timed. */
bool cg_waits_for_host(const char *name) {
    return cg_contains(name, "DelayKernel");
}
