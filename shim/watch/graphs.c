#include "watch/graphs.h"

#include "base/lock.h"

#define MOST_GRAPHS 4096

/* Graphs repeat each other's launches, so each is a set over one list of distinct launches. */
typedef struct {
    uint64_t members[CG_MOST_CAPTURED / 64];
    bool complete;
    bool communicates;
} content;

typedef enum { CAPTURE, GRAPH, EXECUTABLE } record_kind;

typedef struct {
    record_kind kind;
    uint64_t key; /* the capture's id, or the handle */
    uint64_t last_used;
    cg_patience patience;
    content content;
} record;

CG_READ_MOSTLY atomic_int cg_open_captures;

static cg_lock lock;
static cg_captured captured[CG_MOST_CAPTURED];
static size_t captured_count;
static record records[MOST_GRAPHS];
static size_t record_count;
static uint64_t uses;

uint64_t cg_capture_id(const cg_driver *driver, void *stream) {
    int status = 0;
    uint64_t id = 0;
    return CG_DRIVER_OK(driver, cuStreamGetCaptureInfo, stream, &status, &id) && status ? id : 0;
}

static record *find_record(record_kind kind, uint64_t key) {
    for (size_t i = record_count; i-- > 0;) {
        if (records[i].key == key && records[i].kind == kind) {
            records[i].last_used = ++uses;
            return &records[i];
        }
    }
    return NULL;
}

/* Replaces a record of the same key, since handles are reused, or else the least recently used. */
static record *put_record(record_kind kind, uint64_t key, content held) {
    record *slot = find_record(kind, key);
    if (!slot && record_count < MOST_GRAPHS)
        slot = &records[record_count++];
    if (!slot) {
        slot = records;
        for (record *other = records; other < records + record_count; other++)
            slot = other->last_used < slot->last_used ? other : slot;
    }
    *slot = (record){kind, key, ++uses, {0}, held};
    return slot;
}

static size_t index_of(const cg_kernel *kernel, const cg_trace *trace) {
    size_t i = 0;
    while (i < captured_count &&
           (captured[i].kernel != kernel || captured[i].trace->hash != trace->hash))
        i++;
    return i;
}

void cg_record_captured(uint64_t capture, cg_kernel *kernel, cg_trace *trace) {
    cg_lock_take(&lock);
    record *graph = find_record(CAPTURE, capture);
    if (!graph)
        graph = put_record(CAPTURE, capture, (content){.complete = true});
    size_t index = trace ? index_of(kernel, trace) : CG_MOST_CAPTURED;
    if (index == captured_count && index < CG_MOST_CAPTURED)
        captured[captured_count++] = (cg_captured){kernel, cg_share_trace(trace)};
    if (index < CG_MOST_CAPTURED)
        graph->content.members[index / 64] |= UINT64_C(1) << (index % 64);
    else
        graph->content.complete = false;
    if (kernel && kernel->communicates)
        graph->content.communicates = true;
    cg_lock_release(&lock);
    cg_release_trace(trace);
}

static void pass_on(record_kind from, uint64_t from_key, record_kind to, const void *handle) {
    cg_lock_take(&lock);
    const record *source = find_record(from, from_key);
    put_record(to, (uintptr_t)handle, source ? source->content : (content){0});
    cg_lock_release(&lock);
}

void cg_record_graph(void *graph, uint64_t capture) {
    pass_on(CAPTURE, capture, GRAPH, graph);
}

void cg_record_executable(void *executable, void *graph) {
    pass_on(GRAPH, (uintptr_t)graph, EXECUTABLE, executable);
}

bool cg_graph_may_block(void *executable) {
    cg_lock_take(&lock);
    const record *graph = find_record(EXECUTABLE, (uintptr_t)executable);
    bool blocks = graph && (graph->content.communicates || cg_is_exhausted(&graph->patience));
    cg_lock_release(&lock);
    return blocks;
}

void cg_count_graph_timeout(void *executable) {
    cg_lock_take(&lock);
    record *graph = find_record(EXECUTABLE, (uintptr_t)executable);
    if (!graph)
        graph = put_record(EXECUTABLE, (uintptr_t)executable, (content){0});
    cg_count_timeout(&graph->patience);
    cg_lock_release(&lock);
}

size_t cg_list_captured(void *executable, cg_captured *list, size_t capacity, bool *complete) {
    size_t count = 0;
    cg_lock_take(&lock);
    const record *graph = find_record(EXECUTABLE, (uintptr_t)executable);
    for (size_t i = 0; graph && i < captured_count && count < capacity; i++)
        if (graph->content.members[i / 64] >> (i % 64) & 1)
            list[count++] = captured[i];
    *complete = graph && graph->content.complete;
    cg_lock_release(&lock);
    return count;
}

void cg_graphs_after_fork(void) {
    cg_lock_reset(&lock);
    captured_count = record_count = 0;
}
