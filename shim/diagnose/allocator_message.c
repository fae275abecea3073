#include "diagnose/allocator_message.h"

#include <stdlib.h>

#include "diagnose/diagnose.h"

#define OPENING "CUDA out of memory. Tried to allocate "
#define LONGEST_MESSAGE 4096

/* Reads "1.50 GiB". */
static bool read_size(const char *text, size_t *bytes) {
    static const char *const units[] = {" bytes", " KiB", " MiB", " GiB", " TiB"};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < CG_COUNT(units) && unit != text; i++) {
        if (cg_starts_with(unit, units[i]) && number >= 0 && number < 1e19) {
            *bytes = (size_t)number;
            return true;
        }
        number *= 1024;
    }
    return false;
}

static bool size_after(const char *message, const char *words, size_t *bytes) {
    const char *found = strstr(message, words);
    return found && read_size(found + strlen(words), bytes);
}

static bool size_before(const char *message, const char *words, size_t *bytes) {
    const char *at = strstr(message, words);
    for (int spaces = 0; at && at > message; at--)
        if (at[-1] == ' ' && ++spaces == 2)
            return read_size(at, bytes);
    return false;
}

static bool read_message(const char *message, cg_memory_facts *memory) {
    size_t reserved = 0;
    if (!size_after(message, OPENING, &memory->requested))
        return false;
    /* From 2.1. That release has "capacty". */
    memory->can_expand = (size_after(message, "total capacity of ", &memory->total) ||
                          size_after(message, "total capacty of ", &memory->total));
    if (memory->can_expand)
        return size_before(message, " is free", &memory->free) &&
               size_before(message, " is allocated by PyTorch", &memory->allocated) &&
               size_before(message, " is reserved by PyTorch but unallocated",
                           &memory->unallocated);
    if (!size_before(message, " total capacity", &memory->total) ||
        !size_before(message, " free", &memory->free) ||
        !size_before(message, " already allocated", &memory->allocated) ||
        !size_before(message, " reserved in total", &reserved))
        return false;
    memory->unallocated = reserved > memory->allocated ? reserved - memory->allocated : 0;
    return true;
}

static bool find_message(const char *output, const char *gpu, cg_memory_facts *memory) {
    bool found = false;
    for (const char *at = output; at && (at = strstr(at, OPENING)); at++) {
        char message[LONGEST_MESSAGE];
        snprintf(message, sizeof message, "%.*s", (int)strcspn(at, "\n"), at);
        const char *named = strstr(message, "GPU ");
        cg_memory_facts figures = {0};
        if (named && (!gpu || strtol(named + 4, NULL, 10) == strtol(gpu, NULL, 10)) &&
            read_message(message, &figures)) {
            *memory = figures;
            found = true;
        }
    }
    return found;
}

static const char *evidence_of(const cg_finding *finding, const char *key) {
    for (size_t i = 0; i < finding->evidence_count; i++)
        if (cg_equal(finding->evidence[i].key, key))
            return finding->evidence[i].json;
    return NULL;
}

static bool read_evidence(const cg_finding *finding, const char *key, size_t *bytes) {
    const char *json = evidence_of(finding, key);
    *bytes = json ? strtoull(json, NULL, 10) : 0;
    return json != NULL;
}

static void drop_old_figures(cg_finding *finding) {
    static const char *const keys[] = {"requested", "free",           "total",
                                       "held",      "held_by_others", NULL};
    size_t kept = 0;
    for (size_t i = 0; i < finding->evidence_count; i++)
        if (!cg_any(cg_equal, finding->evidence[i].key, keys))
            finding->evidence[kept++] = finding->evidence[i];
    finding->evidence_count = kept;
    kept = 0;
    for (size_t i = 0; i < finding->detail_count; i++)
        if (!cg_equal(finding->details[i].label, "memory") &&
            !cg_equal(finding->details[i].label, "cache"))
            finding->details[kept++] = finding->details[i];
    finding->detail_count = kept;
    finding->fixes.count = 0;
}

bool cg_apply_allocator_message(const char *output, cg_finding *finding) {
    cg_memory_facts memory;
    bool is_about_gpu_memory = !finding->cause || evidence_of(finding, "total");
    if (!is_about_gpu_memory || !find_message(output, evidence_of(finding, "gpu"), &memory))
        return false;
    memory.knows_cache = memory.knows_held = true;
    memory.knows_others = read_evidence(finding, "held_by_others", &memory.others);
    /* The allocator gives back part of a failed request before it writes its message. */
    size_t used = memory.total - (memory.free < memory.total ? memory.free : memory.total);
    memory.held = memory.knows_others && memory.others < used
                      ? used - memory.others
                      : memory.allocated + memory.unallocated;
    memory.held_is_partial = !memory.knows_others;
    const char *settings = evidence_of(finding, "allocator_settings");
    if (settings && strlen(settings) > 2)
        memory.allocator_settings =
            cg_arena_copy_part(&finding->arena, settings + 1, strlen(settings) - 2);
    /* Only expandable segments call this, however they were turned on. */
    memory.can_expand &= !cg_equal(finding->api, "cuMemCreate");
    drop_old_figures(finding);
    cg_decide_memory(&memory, finding);
    return true;
}
