/* Device memory, which is host memory with a list of what is allocated, and copies. */
#include <sys/mman.h>

#include "driver/sim.h"

#define GRANULARITY (2 << 20)

typedef struct block {
    struct block *next;
    char *start;
    size_t size;
    CUcontext gpu; /* NULL for pinned host memory */
} block;

static block *blocks;

static block *block_at(const void *address) {
    for (block *one = blocks; one; one = one->next)
        if ((uintptr_t)address - (uintptr_t)one->start < one->size)
            return one;
    return NULL;
}

bool sim_is_accessible(const void *address, size_t size) {
    /* Mapped ranges may lie end to end. */
    const char *end = (const char *)address + size;
    for (const block *one; (one = block_at(address)); address = one->start + one->size)
        if (end <= one->start + one->size)
            return true;
    return size == 0;
}

bool sim_is_on_device(const void *address) {
    return block_at(address) && block_at(address)->gpu;
}

static void add_block(void *start, size_t size, CUcontext gpu) {
    block *added = sim_allocate(sizeof *added);
    *added = (block){blocks, start, size, gpu};
    blocks = added;
}

static bool remove_block(const void *start, block *removed) {
    for (block **link = &blocks; *link; link = &(*link)->next) {
        block *one = *link;
        if (one->start == start) {
            *removed = *one;
            *link = one->next;
            free(one);
            return true;
        }
    }
    return false;
}

static void *reserve(size_t size, int protection) {
    void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static CUresult charge(CUcontext gpu, size_t size) {
    if (size > gpu->total - gpu->used)
        return CUDA_ERROR_OUT_OF_MEMORY;
    gpu->used += size;
    return CUDA_SUCCESS;
}

static CUresult allocate(void **address, size_t size, bool on_device) {
    ENTER();
    TRY(sim_check_unsafe_call());
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(on_device ? charge(sim_current, size) : CUDA_SUCCESS);
    *address = reserve(size, PROT_READ | PROT_WRITE);
    if (!*address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    add_block(*address, size, on_device ? sim_current : NULL);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
    return allocate((void **)address, size, true);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    (void)stream;
    return allocate((void **)address, size, true);
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    (void)flags;
    return allocate(address, size, false);
}

CUresult cuMemFreeHost(void *address) {
    ENTER();
    TRY(sim_check_unsafe_call());
    TRY(sim_finish_context(sim_current));
    block freed;
    if (!remove_block(address, &freed))
        return CUDA_ERROR_INVALID_VALUE;
    if (freed.gpu)
        freed.gpu->used -= freed.size;
    munmap(freed.start, freed.size);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    return cuMemFreeHost((void *)address);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    ENTER();
    *available = sim_current->total - sim_current->used;
    *total = sim_current->total;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    ENTER();
    const block *one = block_at((void *)address);
    if (!one)
        return CUDA_ERROR_NOT_FOUND;
    if (start)
        *start = (CUdeviceptr)one->start;
    if (size)
        *size = one->size;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *out, CUpointer_attribute attribute, CUdeviceptr address) {
    LOCKED();
    const block *one = block_at((void *)address);
    if (!one)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
        *(CUdeviceptr *)out = address;
    else if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)out = one->gpu ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)out = one->gpu ? one->gpu->ordinal : 0;
    else
        sim_misuse("this pointer attribute is not modelled");
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **out,
                                CUdeviceptr address) {
    for (unsigned i = 0; i < count; i++)
        if (cuPointerGetAttribute(out[i], attributes[i], address) != CUDA_SUCCESS)
            memset(out[i], 0, attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER ? 8 : 4);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option) {
    (void)properties, (void)option;
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
    (void)alignment, (void)hint, (void)flags;
    *address = (CUdeviceptr)reserve(size, PROT_NONE);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    return munmap((void *)address, size) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    (void)flags;
    LOCKED();
    CUcontext gpu = &sim_gpus[properties->location.id];
    TRY(sim_usable(gpu));
    TRY(charge(gpu, size));
    block *physical = sim_allocate(sizeof *physical);
    *physical = (block){.size = size, .gpu = gpu};
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    LOCKED();
    block *physical = (block *)handle;
    physical->gpu->used -= physical->size;
    free(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    (void)offset, (void)flags;
    LOCKED();
    add_block((void *)address, size, ((block *)handle)->gpu);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count) {
    (void)access, (void)count;
    return mprotect((void *)address, size, PROT_READ | PROT_WRITE) ? CUDA_ERROR_INVALID_VALUE
                                                                   : CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    LOCKED();
    block removed;
    for (size_t done = 0; done < size; done += removed.size)
        if (!remove_block((char *)address + done, &removed))
            return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}
