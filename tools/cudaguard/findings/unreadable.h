/* The files that a command could not read. While there is one, it must not say that all is well.
 * A zeroed list is empty. */
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"

typedef struct {
    size_t count;
    json_t *array;     /* the member "unreadable" of a document; NULL while the list is empty */
    cg_buffer entries; /* the same as text, for cg_put_unreadable */
} cg_unreadable;

void cg_add_unreadable(cg_unreadable *list, const char *path, const char *problem);

/* Says that a folder's entry is skipped. Adds it to the list too, unless it is not a regular file
 * or has gone meanwhile. `list` may be NULL. */
void cg_skip_file(cg_unreadable *list, const char *path, const char *problem);

/* Appends the member "unreadable" of a JSON document. */
void cg_put_unreadable(cg_buffer *out, const cg_unreadable *list);
