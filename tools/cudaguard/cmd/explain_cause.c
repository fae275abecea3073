#include "cmd/explain_cause.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/output.h"
#include "core/base/files.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/errors.h"
#include "core/report/text.h"
#include "machine/spelling.h"

#define NO_ERROR (-1)

static void write_cause(cg_buffer *out, const cg_cause *cause) {
    cg_text_style style = {.colour = cg_wants_colour(STDOUT_FILENO)};
    cg_buffer_printf(out, "%s%s\n", out->length ? "\n" : "", cause->id);
    cg_write_row(out, "means", cause->meaning, &style);
    cg_write_row(out, "confirm", cause->confirm, &style);
    cg_write_row(out, "fix", cause->fix, &style);
}

/* Adds to the text in `out`, or to the members of the JSON, which it releases. */
static int print_causes(cg_buffer *out, json_t *members, const cg_cause *first, size_t count,
                        bool as_json) {
    json_t *causes = json_array();
    for (const cg_cause *cause = first; cause < first + count; cause++) {
        if (!as_json) {
            write_cause(out, cause);
            continue;
        }
        json_t *entry = json_pack("{s:s, s:s, s:s, s:s}", "cause", cause->id, "meaning",
                                  cause->meaning, "confirm", cause->confirm, "fix", cause->fix);
        out->failed |= json_array_append_new(causes, entry) != 0;
    }
    out->failed |= json_object_set_new(members, "causes", causes) != 0;
    if (as_json)
        cg_put_findings_json(out, &(cg_findings){0}, members);
    else
        json_decref(members);
    return cg_exit_status(false, cg_print_buffer(out));
}

static bool is_number(const char *name) {
    return name[0] && !name[strspn(name, "0123456789")];
}

static int number_in(const char *name) {
    return is_number(name) && strlen(name) < 6 ? (int)strtol(name, NULL, 10) : NO_ERROR;
}

/* A number that no error has today may be one from before CUDA 10.1. */
static int error_named(const char *name) {
    int number = number_in(name);
    if (number != NO_ERROR) {
        number = cg_error_name(number, false) ? number : cg_current_error_number(number);
        return cg_error_name(number, false) ? number : NO_ERROR;
    }
    for (int code = 0; code <= CUDA_ERROR_UNKNOWN; code++)
        for (int layer = 0; layer < 2; layer++)
            if (cg_error_name(code, layer) && strcasecmp(name, cg_error_name(code, layer)) == 0)
                return code;
    return NO_ERROR;
}

/* Two errors that say little have a usual reason when they come at the start. */
static cg_cause_id cause_of(int code) {
    if (code == CUDA_SUCCESS || cg_error_of(code)->kind == CG_KIND_HARMLESS)
        return CG_NO_CAUSE;
    return code == CUDA_ERROR_NOT_INITIALIZED ? CG_CAUSE_INIT_FORK
           : code == CUDA_ERROR_UNKNOWN       ? CG_CAUSE_DRIVER_NOT_READY
                                              : cg_error_of(code)->cause;
}

static const char *meaning_of(int code) {
    if (!cause_of(code))
        return "this is a status that programs expect, not a failure";
    if (cause_of(code) != cg_error_of(code)->cause)
        return "CUDA gives no reason; the cause below is the usual one when CUDA is starting";
    return cg_error_of(code)->headline;
}

static void write_error(cg_buffer *out, int code, int asked) {
    cg_text_style style = {.colour = cg_wants_colour(STDOUT_FILENO)};
    const char *runtime = cg_error_name(code, false);
    const char *driver = cg_error_name(code, true);
    cg_buffer_printf(out, "CUDA error %d: %s%s%s\n", code, runtime,
                     cg_equal(runtime, driver) ? "" : ", ",
                     cg_equal(runtime, driver) ? "" : driver);
    if (meaning_of(code))
        cg_write_row(out, "means", meaning_of(code), &style);
    if (cg_is_sticky(code))
        cg_write_row(out, "sticky", "every later CUDA call of the process fails too", &style);
    int renumbered = cg_current_error_number(asked);
    char note[128];
    snprintf(note, sizeof note, "before CUDA 10.1, the runtime's error %d was %s, which is now %d",
             asked, cg_error_name(renumbered, false) ? cg_error_name(renumbered, false) : "",
             renumbered);
    if (renumbered != asked)
        cg_write_row(out, "note", note, &style);
}

static int print_error(int code, int asked, bool as_json) {
    cg_buffer out = {0};
    const char *runtime = cg_error_name(code, false);
    const char *driver = cg_error_name(code, true);
    if (!as_json)
        write_error(&out, code, asked);
    json_t *members = json_pack("{s:{s:i, s:s*, s:s*, s:s*, s:b}}", "error", "code", code,
                                "runtime_name", cg_starts_with(runtime, "cuda") ? runtime : NULL,
                                "driver_name", cg_starts_with(driver, "CUDA") ? driver : NULL,
                                "meaning", meaning_of(code), "sticky", cg_is_sticky(code));
    cg_cause_id cause = cause_of(code);
    return print_causes(&out, members, cause ? cg_find_cause(cg_cause_name(cause)) : cg_causes,
                        cause != CG_NO_CAUSE, as_json);
}

typedef struct {
    const char *name;
    size_t distance;
} suggestion;

static void consider(const char *typed, const char *spelling, const char *name, suggestion *best) {
    size_t distance = cg_edit_distance(typed, strlen(typed), spelling);
    if (distance <= strlen(spelling) / 3 && distance < best->distance)
        *best = (suggestion){name, distance};
}

/* A cause may also be typed without its family. Returns NULL if nothing is near. */
static const char *nearest_name(const char *typed) {
    suggestion best = {NULL, SIZE_MAX};
    const char *own_part = strchr(typed, '.') ? strchr(typed, '.') + 1 : typed;
    for (const cg_cause *cause = cg_causes; cause->id; cause++)
        consider(typed, cause->id, cause->id, &best);
    for (int code = 0; code <= CUDA_ERROR_UNKNOWN; code++)
        for (int layer = 0; layer < 2 && cg_error_name(code, layer); layer++)
            consider(typed, cg_error_name(code, layer), cg_error_name(code, layer), &best);
    if (!best.name)
        for (const cg_cause *cause = cg_causes; cause->id; cause++)
            consider(own_part, strchr(cause->id, '.') + 1, cause->id, &best);
    return best.name;
}

bool cg_is_explained_name(const char *name) {
    return cg_find_cause(name) || error_named(name) != NO_ERROR;
}

int cg_explain_name(const char *name, bool as_json) {
    if (cg_find_cause(name))
        return print_causes(&(cg_buffer){0}, json_object(), cg_find_cause(name), 1, as_json);
    if (error_named(name) != NO_ERROR)
        return print_error(error_named(name), number_in(name), as_json);
    if (is_number(name))
        cg_print_error("there is no file \"%s\", and CUDA has no error with that number", name);
    else if (nearest_name(name))
        cg_print_error("there is no file and no cause \"%s\". Did you mean %s?", name,
                       nearest_name(name));
    else
        cg_print_error(
            "there is no file and no cause \"%s\". For the causes: cudaguard explain --list", name);
    return CG_EXIT_COULD_NOT_WORK;
}

int cg_explain_all_causes(bool as_json) {
    return print_causes(&(cg_buffer){0}, json_object(), cg_causes, CG_CAUSE_LIMIT - 1, as_json);
}
