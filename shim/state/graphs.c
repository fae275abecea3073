#include "state/graphs.h"

#include "core/base/lock.h"

#define MAX_CONTENTS 4096
#define MAX_CAPTURES 64

/* Graphs repeat each other's launches, so each is a set over one list of distinct launches. */
typedef struct {
    uint64_t members[CG_MAX_CAPTURED / 64];
    bool complete;
} content;

typedef struct {
    uint64_t id; /* 0 if vacant */
    content content;
    bool may_block;
} capture;

/* A graph, or an executable one. */
typedef struct {
    const void *handle;
    uint32_t content;
    bool may_block;
    size_t nodes; /* when its capture ended */
    cg_backoff backoff;
} graph;

CG_READ_MOSTLY atomic_int cg_active_captures;

static cg_lock lock;
static cg_captured captured[CG_MAX_CAPTURED];
static size_t captured_count;
static capture captures[MAX_CAPTURES];
static uint64_t evicted_capture; /* the newest that lost its record; ids only rise */
static content contents[MAX_CONTENTS];
static uint32_t content_count = CG_UNKNOWN_GRAPH + 1;
static cg_pointer_map graphs = {.entry_size = sizeof(graph), .max_slots = 1 << 15};

uint64_t cg_capture_id(const cg_driver *driver, void *stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    return CG_DRIVER_OK(driver, cuStreamGetCaptureInfo, stream, &status, &id) && status ? id : 0;
}

static capture *capture_with(uint64_t id) {
    capture *oldest = captures;
    for (capture *one = captures; one < captures + MAX_CAPTURES; one++) {
        if (one->id == id)
            return one;
        oldest = one->id < oldest->id ? one : oldest;
    }
    evicted_capture = oldest->id > evicted_capture ? oldest->id : evicted_capture;
    *oldest = (capture){id, {.complete = id > evicted_capture}};
    return oldest;
}

static size_t index_of(const cg_kernel *kernel, const cg_backtrace *backtrace) {
    size_t i = 0;
    while (i < captured_count &&
           (captured[i].kernel != kernel || captured[i].backtrace->hash != backtrace->hash))
        i++;
    return i;
}

void cg_record_captured(uint64_t id, cg_kernel *kernel, cg_backtrace *backtrace, bool may_block) {
    cg_lock_take(&lock);
    capture *pending = capture_with(id);
    size_t index = backtrace ? index_of(kernel, backtrace) : CG_MAX_CAPTURED;
    if (index == captured_count && index < CG_MAX_CAPTURED)
        captured[captured_count++] = (cg_captured){kernel, cg_retain_backtrace(backtrace)};
    if (index < CG_MAX_CAPTURED)
        pending->content.members[index / 64] |= UINT64_C(1) << (index % 64);
    else
        pending->content.complete = false;
    pending->may_block |= may_block;
    cg_lock_release(&lock);
    cg_release_backtrace(backtrace);
}

void cg_record_captured_hold(uint64_t id) {
    cg_lock_take(&lock);
    capture_with(id)->may_block = true;
    cg_lock_release(&lock);
}

static uint32_t number_of(const content *wanted) {
    for (uint32_t i = CG_UNKNOWN_GRAPH; i < content_count; i++)
        if (contents[i].complete == wanted->complete &&
            memcmp(contents[i].members, wanted->members, sizeof wanted->members) == 0)
            return i;
    if (content_count == MAX_CONTENTS)
        return CG_UNKNOWN_GRAPH;
    contents[content_count] = *wanted;
    return content_count++;
}

static size_t count_nodes(const cg_driver *driver, void *handle) {
    size_t count = 0;
    return CG_DRIVER_OK(driver, cuGraphGetNodes, handle, NULL, &count) ? count : 0;
}

void cg_record_graph(const cg_driver *driver, void *handle, uint64_t id) {
    size_t nodes = count_nodes(driver, handle);
    cg_lock_take(&lock);
    capture *ended = id ? capture_with(id) : &(capture){0};
    graph *made = cg_map_put(&graphs, handle);
    if (made)
        *made = (graph){handle, number_of(&ended->content), ended->may_block, nodes};
    ended->id = 0;
    cg_lock_release(&lock);
}

void cg_record_executable(const cg_driver *driver, void *executable, void *handle) {
    size_t nodes = count_nodes(driver, handle);
    cg_lock_take(&lock);
    const graph *source = cg_map_find(&graphs, handle);
    content held = contents[source ? source->content : CG_UNKNOWN_GRAPH];
    held.complete = held.complete && source && source->nodes == nodes;
    bool may_block = source && source->may_block;
    graph *made = cg_map_put(&graphs, executable);
    if (made)
        *made = (graph){executable, number_of(&held), may_block};
    cg_lock_release(&lock);
}

void cg_forget_graph(void *handle) {
    cg_lock_take(&lock);
    graph *known = cg_map_find(&graphs, handle);
    if (known)
        cg_map_remove(&graphs, known);
    cg_lock_release(&lock);
}

uint32_t cg_content_of_graph(void *executable) {
    cg_lock_take(&lock);
    const graph *known = cg_map_find(&graphs, executable);
    uint32_t number = known && known->content ? known->content : CG_UNKNOWN_GRAPH;
    cg_lock_release(&lock);
    return number;
}

bool cg_graph_may_block(void *executable) {
    cg_lock_take(&lock);
    const graph *known = cg_map_find(&graphs, executable);
    bool blocks = known && (known->may_block || cg_is_backing_off(&known->backoff));
    cg_lock_release(&lock);
    return blocks;
}

void cg_count_graph_timeout(void *executable) {
    cg_lock_take(&lock);
    graph *known = cg_map_put(&graphs, executable);
    if (known)
        cg_count_timeout(&known->backoff);
    cg_lock_release(&lock);
}

size_t cg_list_captured(uint32_t number, cg_captured list[CG_MAX_CAPTURED], bool *complete) {
    size_t count = 0;
    cg_lock_take(&lock);
    for (size_t i = 0; i < captured_count; i++)
        if (contents[number].members[i / 64] >> (i % 64) & 1)
            list[count++] = captured[i];
    *complete = contents[number].complete;
    cg_lock_release(&lock);
    return count;
}

void cg_graphs_after_fork(void) {
    /* A child that can use CUDA at all has inherited no graph. */
    if (cg_lock_reset(&lock))
        cg_map_abandon(&graphs);
}
