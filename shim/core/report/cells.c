#include "core/report/cells.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct cell {
    struct cell *earlier;
    atomic_int number;
    const char *source; /* follows the path */
    char path[];
} cell;

static _Atomic(cell *) latest;

static cell *find(const char *path) {
    cell *one = path ? latest : NULL;
    while (one && !cg_equal(one->path, path))
        one = one->earlier;
    return one;
}

void cg_add_cell(const char *path, int number, const char *source) {
    cell *known = find(path);
    if (known && cg_equal(known->source, source)) { /* it was run again */
        known->number = number;
        return;
    }
    size_t path_size = strlen(path) + 1;
    size_t source_size = strlen(source) + 1;
    cell *added = malloc(sizeof *added + path_size + source_size);
    if (!added)
        return;
    memcpy(added->path, path, path_size);
    added->source = memcpy(added->path + path_size, source, source_size);
    added->number = number;
    added->earlier = latest;
    while (!atomic_compare_exchange_weak(&latest, &added->earlier, added)) {
    }
}

const char *cg_cell_source(const char *path) {
    const cell *known = find(path);
    return known ? known->source : NULL;
}

cg_name cg_cell_place(const char *path, int line) {
    const cell *known = find(path);
    int number = known ? known->number : 0;
    cg_name place;
    if (number > 0)
        snprintf(place.text, sizeof place.text, "Cell In[%d], line %d", number, line);
    else
        snprintf(place.text, sizeof place.text, "notebook cell, line %d", line);
    return place;
}
