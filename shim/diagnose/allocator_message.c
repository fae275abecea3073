#include "diagnose/allocator_message.h"

#include <stdlib.h>

#include "diagnose/diagnose.h"

#define OPENING "CUDA out of memory. Tried to allocate "
#define LONGEST_MESSAGE 1200

/* All of this reads squeezed text, so that a wrapped log reads the same: "1.50gib". */
static bool read_size(const char *text, size_t *bytes) {
    static const char *const units[] = {"bytes", "kib", "mib", "gib", "tib"};
    char digits[32] = "";
    size_t length = strspn(text, "0123456789.");
    memcpy(digits, text, length < sizeof digits ? length : 0);
    double number = strtod(digits, NULL);
    for (size_t i = 0; i < CG_COUNT(units) && digits[0]; i++) {
        if (cg_starts_with(text + length, units[i])) {
            *bytes = number < 9e18 ? (size_t)number : INT64_MAX;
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
    const char *end = strstr(message, words);
    const char *at = end;
    while (at && at > message && end - at < 5 && !strchr("0123456789", at[-1]))
        at--;
    while (at && at > message && strchr("0123456789.", at[-1]))
        at--;
    return at && read_size(at, bytes);
}

/* The wording of 2.1 and later (that release has "capacty"), of earlier ones, and of the
 * cudaMallocAsync backend. Returns false if not even the request and the total are there. */
static bool read_message(const char *message, cg_memory_facts *memory) {
    size_t reserved = 0;
    memory->can_expand = size_after(message, "totalcapacityof", &memory->total) ||
                         size_after(message, "totalcapactyof", &memory->total);
    if ((!size_after(message, "triedtoallocate", &memory->requested) &&
         !size_after(message, "requested:", &memory->requested)) ||
        (!memory->can_expand && !size_before(message, "totalcapacity", &memory->total) &&
         !size_after(message, "devicelimit:", &memory->total)))
        return false;
    memory->knows_cache = (size_before(message, "isfree", &memory->free) ||
                           size_before(message, "free;", &memory->free) ||
                           size_after(message, "(accordingtocuda):", &memory->free)) &&
                          (size_before(message, "isallocatedbypytorch", &memory->allocated) ||
                           size_before(message, "alreadyallocated", &memory->allocated) ||
                           size_after(message, "currentlyallocated:", &memory->allocated));
    if (size_before(message, "reservedintotal", &reserved))
        memory->unallocated = reserved > memory->allocated ? reserved - memory->allocated : 0;
    else if (!size_before(message, "isreservedbypytorch", &memory->unallocated))
        size_before(message, "cached)", &memory->unallocated);
    size_after(message, "thisprocesshas", &memory->held);
    if (memory->held < memory->allocated + memory->unallocated)
        memory->held = memory->allocated + memory->unallocated;
    return true;
}

static bool read_evidence(const cg_finding *finding, const char *key, size_t *bytes) {
    const char *json = cg_evidence_of(finding, key);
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

bool cg_apply_squeezed_message(const char *message, cg_finding *finding) {
    cg_memory_facts memory = {0};
    if (!message || !read_message(message, &memory))
        return false;
    /* The allocator gives back part of a failed request before it writes its message. */
    size_t used = memory.total - (memory.free < memory.total ? memory.free : memory.total);
    if (read_evidence(finding, "held_by_others", &memory.others) && memory.others < used)
        memory.held = used - memory.others;
    else
        memory.others = used > memory.held ? used - memory.held : 0;
    memory.knows_held = memory.knows_others = memory.knows_cache;
    memory.allocator_settings = cg_string_evidence(finding, "allocator_settings");
    /* Only expandable segments call this, however they were turned on. */
    memory.can_expand &= !cg_equal(finding->api, "cuMemCreate") &&
                         !cg_contains(message, "expandable_segmentsisenabled");
    drop_old_figures(finding);
    cg_decide_memory(&memory, finding);
    return true;
}

bool cg_apply_allocator_message(const char *output, cg_finding *finding) {
    const char *gpu = cg_evidence_of(finding, "gpu");
    char last[LONGEST_MESSAGE] = "";
    for (const char *at = output; gpu && at && (at = strstr(at, OPENING)); at++) {
        const char *named = memmem(at, strnlen(at, 100), "GPU ", 4);
        if (named && strtol(named + 4, NULL, 10) == strtol(gpu, NULL, 10))
            cg_squeeze(at, last, sizeof last);
    }
    return cg_evidence_of(finding, "total") && cg_apply_squeezed_message(last, finding);
}
