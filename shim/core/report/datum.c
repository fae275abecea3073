#include "core/report/datum.h"

cg_datum *cg_append_datum(cg_arena *arena, cg_datum *parent, const char *key, cg_datum value) {
    if (!parent || (parent->type == CG_TYPE_OBJECT && !key))
        return NULL;
    if (value.type == CG_TYPE_STRING && !(value.string = cg_arena_copy(arena, value.string)))
        return NULL;
    cg_datum *added = cg_arena_alloc(arena, sizeof *added);
    if (!added)
        return NULL;
    *added = value;
    added->key = key;
    added->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = added;
    parent->last = added;
    return added;
}

const cg_datum *cg_find_member(const cg_datum *object, const char *key) {
    const cg_datum *member = object->first;
    while (member && !cg_equal(member->key, key))
        member = member->next;
    return member;
}

void cg_remove_member(cg_datum *object, const char *key) {
    object->last = NULL;
    for (cg_datum **link = &object->first; *link;) {
        if (cg_equal((*link)->key, key)) {
            *link = (*link)->next;
        } else {
            object->last = *link;
            link = &(*link)->next;
        }
    }
}
