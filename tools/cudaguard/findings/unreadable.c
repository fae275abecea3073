#include "findings/unreadable.h"

#include <errno.h>
#include <sys/stat.h>

#include "core/base/files.h"
#include "findings/json.h"

void cg_add_unreadable(cg_unreadable *list, const char *path, const char *problem) {
    if (list->count++ == 0)
        list->array = json_array();
    json_t *entry =
        json_pack("{s:o, s:o}", "path", cg_json_text(path), "problem", cg_json_text(problem));
    json_array_append(list->array, entry);
    cg_buffer_puts(&list->entries, list->count > 1 ? "," : "");
    cg_put_document(&list->entries, entry);
}

void cg_skip_file(cg_unreadable *list, const char *path, const char *problem) {
    cg_print_error("skipped %s: %s", path, problem);
    struct stat status;
    if (list && (stat(path, &status) == 0 ? S_ISREG(status.st_mode) : errno != ENOENT))
        cg_add_unreadable(list, path, problem);
}

void cg_put_unreadable(cg_buffer *out, const cg_unreadable *list) {
    cg_buffer_printf(out, "\"unreadable\": [%s]", list->entries.data ? list->entries.data : "");
    out->failed |= list->entries.failed;
}
