#include "log/scan.h"

#define FOLLOWING_LENGTH 1200

uint64_t cg_count_lines(const char *text, size_t size) {
    uint64_t lines = 0;
    for (const char *end = text + size; (text = memchr(text, '\n', (size_t)(end - text))); text++)
        lines++;
    return lines;
}

cg_quoted_line cg_quote(cg_scan_state *scan, size_t start, size_t end, int *rank) {
    const cg_window *window = &scan->window;
    cg_arena *arena = &scan->hits->arena;
    const char *text = cg_quote_line(window, start, end, arena, rank);
    if (text && scan->file_name[0])
        text = cg_arena_printf(arena, "%s: %s", scan->file_name, text);
    return (cg_quoted_line){scan->lines + cg_count_lines(window->raw, window->origin[start]) + 1,
                            text};
}

cg_hit *cg_add_hit(cg_scan_state *scan, const cg_rule *rule, size_t start, size_t end) {
    cg_hits *all = scan->hits;
    const cg_window *window = &scan->window;
    if (all->count == CG_MAX_HITS)
        return NULL;
    cg_hit *hit = &all->hits[all->count++];
    *hit = (cg_hit){rule, .count = 1, .offset = scan->offset + window->origin[start],
                    .file = scan->file};
    cg_quoted_line quote = cg_quote(scan, start, end, &hit->rank);
    hit->line = quote.line;
    hit->quote = quote.text;
    hit->following = cg_arena_copy_part(&all->arena, window->normalized + start,
                                        strnlen(window->normalized + start, FOLLOWING_LENGTH));
    return hit;
}
