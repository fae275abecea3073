/* Checks what only some jobs need: shared memory, locked memory, and Triton's compiler. A lack is
 * therefore a note, not an error. */
#include "findings/json_values.h"
#include "machine/checks.h"
#include "machine/process_limits.h"

#define ENOUGH_SHARED_MEMORY (UINT64_C(1) << 30)
/* Below this, even a single queue of InfiniBand does not fit. */
#define LEAST_LOCKED_MEMORY (UINT64_C(1) << 20)

static json_t *limit_as_json(uint64_t bytes) {
    return bytes == CG_NO_LIMIT ? json_string("unlimited") : json_integer((json_int_t)bytes);
}

/* A note shows its rows but not its fixes, so the fix is a row too. */
static void add_note(cg_checks *checks, cg_cause_id cause, const char *headline, const char *fix) {
    cg_finding *note = cg_add_check_finding(checks, CG_NOTE, cause);
    if (!note)
        return;
    cg_set_headline(note, "%s", headline);
    if (fix) {
        note->fixes.count = 0;
        cg_add_fix(note, "%s", fix);
    }
    if (note->fixes.count)
        cg_add_detail(note, "help", "%s", note->fixes.lines[0]);
}

void cg_check_limits(cg_checks *checks) {
    cg_shared_memory shared = cg_probe_shared_memory();
    uint64_t locked = cg_locked_memory_limit();
    json_object_set_new(checks->facts, "shared_memory",
                        json_pack("{s:o, s:o}", "total", limit_as_json(shared.total), "free",
                                  limit_as_json(shared.free)));
    json_object_set_new(checks->facts, "locked_memory", limit_as_json(locked));
    char headline[160];
    if (shared.free < ENOUGH_SHARED_MEMORY) {
        snprintf(headline, sizeof headline,
                 "/dev/shm has only %s free, which is too little for NCCL and for a data loader's "
                 "workers",
                 cg_size(shared.free).text);
        add_note(checks, CG_CAUSE_DISTRIBUTED_SHM, headline, NULL);
    }
    if (locked < LEAST_LOCKED_MEMORY || (locked != CG_NO_LIMIT && cg_has_infiniband())) {
        snprintf(headline, sizeof headline,
                 "locked memory is limited to %s, and NCCL needs no limit to use InfiniBand",
                 cg_size(locked).text);
        add_note(checks, CG_CAUSE_DISTRIBUTED_MEMLOCK, headline, NULL);
    }
}

void cg_check_triton(cg_checks *checks, const json_t *python) {
    const json_t *triton = json_object_get(python, "triton");
    if (!triton)
        return;
    if (!cg_text_at(triton, "compiler"))
        add_note(
            checks, CG_CAUSE_BUILD_JIT_TOOLCHAIN,
            cg_text_at(triton, "cc")
                ? "CC names a compiler that does not exist, so Triton and torch.compile will fail"
                : "there is no C compiler, so Triton and torch.compile will fail",
            "Install gcc, as with apt install build-essential, or name a compiler in CC.");
    if (!json_is_true(json_object_get(triton, "has_headers")))
        add_note(
            checks, CG_CAUSE_BUILD_DEV_FILES_MISSING,
            "this Python has no Python.h, so Triton and torch.compile will fail",
            "Install the headers for this version of Python, as with apt install python3-dev.");
}
