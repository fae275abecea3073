#include "log/scanner.h"

#include <stdio.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "log/window.h"

/* Every fourth position is looked up by its next six bytes, so a text of nine cannot be missed. */
#define STRIDE 4
#define GRAM_MASK UINT64_C(0xffffffffffff)
#define MIN_TEXT 9
#define BUCKETS (1 << 16)

#define BEFORE 200
#define AFTER 1200
#define UNLESS_BEFORE 140
#define UNLESS_AFTER 200
#define MAX_HITS_PER_RULE 8

enum { AFTER_PATTERN, BEFORE_PATTERN, UNLESS_PATTERN, PATTERNS };

typedef struct {
    const cg_rule *rule;
    char text[96];
    size_t length;
    bool is_compiled;
    pcre2_code *patterns[PATTERNS];
} matcher;

typedef struct {
    uint16_t matcher, offset, next;
} gram;

/* The index is built once, and never freed. */
static matcher *matchers;
static gram *grams; /* the first is unused, so that 0 ends a list */
static uint16_t buckets[BUCKETS];

struct cg_scanner {
    cg_hits *hits;
    char file[256]; /* the name to put before quotes, or "" */
    cg_window window;
    size_t searched;        /* the raw bytes of the window that are done */
    uint64_t lines, offset; /* before the window */
    uint64_t last_match;    /* its offset in the log, plus one */
    pcre2_match_data *matches[PATTERNS];
};

static size_t bucket_of(const char *text) {
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    return (size_t)(((bytes & GRAM_MASK) * UINT64_C(0x9e3779b97f4a7c15)) >> 48);
}

/* Shortest first, and later rules first: each is put at the head of its lists. */
static int in_reverse_order(const void *left, const void *right) {
    const matcher *a = left;
    const matcher *b = right;
    return a->length != b->length ? (int)a->length - (int)b->length : (int)(b->rule - a->rule);
}

static bool index_rules(void) {
    size_t count;
    const cg_rule *rules = cg_log_rules(&count);
    matchers = calloc(count, sizeof *matchers);
    grams = matchers ? calloc(count * STRIDE + 1, sizeof *grams) : NULL;
    for (size_t i = 0; grams && i < count; i++) {
        matchers[i].rule = &rules[i];
        matchers[i].length = cg_normalize_text(rules[i].text, matchers[i].text,
                                               sizeof matchers[i].text - sizeof(uint64_t));
        if (matchers[i].length < MIN_TEXT)
            abort(); /* a mistake in rules.def, which any test of a log finds */
    }
    if (grams)
        qsort(matchers, count, sizeof *matchers, in_reverse_order);
    for (uint16_t i = 0, used = 1; grams && i < count; i++) {
        for (uint16_t offset = 0; offset < STRIDE; offset++) {
            uint16_t *head = &buckets[bucket_of(matchers[i].text + offset)];
            grams[used] = (gram){i, offset, *head};
            *head = used++;
        }
    }
    return grams != NULL;
}

/* Patterns are compiled on first use, because most logs need few of them. */
static void compile(matcher *one) {
    const char *sources[PATTERNS] = {one->rule->after, one->rule->before, one->rule->unless};
    for (int i = 0; i < PATTERNS; i++) {
        int error;
        size_t at;
        uint32_t options =
            PCRE2_EXTENDED | PCRE2_DUPNAMES | (i == AFTER_PATTERN ? PCRE2_ANCHORED : 0);
        if (!sources[i])
            continue;
        one->patterns[i] = pcre2_compile((PCRE2_SPTR)sources[i], PCRE2_ZERO_TERMINATED, options,
                                         &error, &at, NULL);
        if (!one->patterns[i])
            abort();
        pcre2_jit_compile(one->patterns[i], PCRE2_JIT_COMPLETE);
    }
    one->is_compiled = true;
}

static bool search(cg_scanner *scanner, const matcher *one, int which, size_t from, size_t to) {
    const cg_window *window = &scanner->window;
    return pcre2_match(one->patterns[which], (PCRE2_SPTR)window->normalized,
                       to < window->length ? to : window->length, from, 0, scanner->matches[which],
                       NULL) > 0;
}

static size_t back(size_t position, size_t distance) {
    return position > distance ? position - distance : 0;
}

static bool meets_conditions(cg_scanner *scanner, matcher *one, size_t start) {
    size_t end = start + one->length;
    if (!one->is_compiled)
        compile(one);
    return (!one->rule->after || search(scanner, one, AFTER_PATTERN, end, end + AFTER)) &&
           (!one->rule->before ||
            search(scanner, one, BEFORE_PATTERN, back(start, BEFORE), start)) &&
           !(one->rule->unless &&
             search(scanner, one, UNLESS_PATTERN, back(start, UNLESS_BEFORE), end + UNLESS_AFTER));
}

/* Normalizing joins a number to whatever is around it. Returns where it really ends, or 0 if it is
 * on another line than the words before it. */
static size_t end_of_number(const cg_window *window, size_t start, size_t end) {
    const char *gap = window->raw + window->origin[start - 1];
    size_t size = window->origin[start] - window->origin[start - 1];
    if (memchr(gap, '\n', size) || memchr(gap, '\r', size))
        return 0;
    size_t at = start + 1;
    while (at < end && window->origin[at] == window->origin[at - 1] + 1)
        at++;
    return at;
}

/* Returns a hash of the captures that tell matches apart, or 0 if a number is on another line.
 * Stores them all if `hit` is given. */
static uint64_t read_captures(cg_scanner *scanner, const matcher *one, cg_hit *hit) {
    static const char *const distinguishing[] = {"code", "expression", "library", NULL};
    uint64_t key = CG_HASH_SEED;
    size_t stored = 0;
    for (int which = AFTER_PATTERN; which <= BEFORE_PATTERN; which++) {
        uint32_t count = 0;
        uint32_t entry_size;
        PCRE2_SPTR entry;
        if (!one->patterns[which])
            continue;
        pcre2_pattern_info(one->patterns[which], PCRE2_INFO_NAMECOUNT, &count);
        pcre2_pattern_info(one->patterns[which], PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
        pcre2_pattern_info(one->patterns[which], PCRE2_INFO_NAMETABLE, (void *)&entry);
        for (; count-- > 0; entry += entry_size) {
            const size_t *range =
                pcre2_get_ovector_pointer(scanner->matches[which]) + 2 * (size_t)entry[1];
            const char *name = (const char *)entry + 2;
            if (range[0] == PCRE2_UNSET)
                continue;
            size_t end = cg_equal(name, "code")
                             ? end_of_number(&scanner->window, range[0], range[1])
                             : range[1];
            if (end == 0)
                return 0;
            if (cg_any(cg_equal, name, distinguishing))
                key = cg_hash(key, scanner->window.normalized + range[0], end - range[0]);
            if (hit && stored < CG_COUNT(hit->captures)) {
                hit->captures[stored].name = name;
                hit->captures[stored++].text =
                    cg_original_text(&scanner->window, range[0], end, &scanner->hits->arena);
            }
        }
    }
    return key;
}

static uint64_t count_lines(const char *text, size_t size) {
    uint64_t lines = 0;
    for (const char *end = text + size; (text = memchr(text, '\n', (size_t)(end - text))); text++)
        lines++;
    return lines;
}

static void record(cg_scanner *scanner, const matcher *one, size_t start) {
    cg_hits *all = scanner->hits;
    const cg_window *window = &scanner->window;
    uint64_t key = read_captures(scanner, one, NULL);
    size_t of_this_rule = 0;
    for (cg_hit *hit = all->hits; hit < all->hits + all->count; hit++) {
        if (hit->rule == one->rule && (hit->key == key || ++of_this_rule == MAX_HITS_PER_RULE)) {
            hit->count += hit->key == key;
            return;
        }
    }
    if (key == 0 || all->count == CG_MAX_HITS)
        return;
    cg_hit *hit = &all->hits[all->count++];
    *hit = (cg_hit){one->rule, key, 1,
                    scanner->lines + count_lines(window->raw, window->origin[start]) + 1,
                    scanner->offset + window->origin[start]};
    hit->quote = cg_quote_line(window, start, start + one->length, &all->arena, &hit->rank);
    if (hit->quote && scanner->file[0])
        hit->quote = cg_arena_printf(&all->arena, "%s: %s", scanner->file, hit->quote);
    hit->following = cg_arena_copy_part(&all->arena, window->normalized + start,
                                        strnlen(window->normalized + start, AFTER));
    read_captures(scanner, one, hit);
}

static void try_matchers(cg_scanner *scanner, size_t position, size_t raw_end) {
    const cg_window *window = &scanner->window;
    for (const gram *next = &grams[buckets[bucket_of(window->normalized + position)]];
         next != grams; next = &grams[next->next]) {
        matcher *one = &matchers[next->matcher];
        size_t start = position - next->offset;
        if (next->offset > position || start + one->length > window->length ||
            window->normalized[start + one->length - 1] != one->text[one->length - 1] ||
            memcmp(window->normalized + start, one->text, one->length) != 0)
            continue;
        size_t origin = window->origin[start];
        if (origin < scanner->searched || origin >= raw_end ||
            scanner->last_match == scanner->offset + origin + 1 ||
            !meets_conditions(scanner, one, start))
            continue;
        scanner->last_match = scanner->offset + origin + 1;
        record(scanner, one, start);
    }
}

/* Searches up to this raw offset, then keeps only the context that the next search needs. */
static void advance(cg_scanner *scanner, size_t raw_end) {
    cg_window *window = &scanner->window;
    cg_normalize_window(window);
    for (size_t position = 0; position < window->length; position += STRIDE)
        if (buckets[bucket_of(window->normalized + position)])
            try_matchers(scanner, position, raw_end);

    size_t dropped = back(raw_end, CG_CONTEXT);
    scanner->lines += count_lines(window->raw, dropped);
    scanner->offset += dropped;
    scanner->searched = raw_end - dropped;
    window->raw_length -= dropped;
    memmove(window->raw, window->raw + dropped, window->raw_length);
}

cg_scanner *cg_start_scan(cg_hits *hits) {
    cg_scanner *scanner = grams || index_rules() ? calloc(1, sizeof *scanner) : NULL;
    if (!scanner)
        return NULL;
    scanner->hits = hits;
    for (int i = 0; i < PATTERNS; i++)
        scanner->matches[i] = pcre2_match_data_create(32, NULL);
    return scanner;
}

void cg_start_file(cg_scanner *scanner, const char *name) {
    cg_window *window = &scanner->window;
    advance(scanner, window->raw_length);
    /* Hits with close offsets are taken to belong together, so a gap separates the files. */
    scanner->offset += window->raw_length + CG_CONTEXT;
    scanner->lines = scanner->searched = window->raw_length = 0;
    snprintf(scanner->file, sizeof scanner->file, "%s", name ? name : "");
}

void cg_scan(cg_scanner *scanner, cg_bytes bytes) {
    cg_window *window = &scanner->window;
    for (size_t at = 0; at < bytes.size; at += CG_LOG_BLOCK_SIZE) {
        cg_bytes block = {bytes.data + at, bytes.size - at < CG_LOG_BLOCK_SIZE ? bytes.size - at
                                                                               : CG_LOG_BLOCK_SIZE};
        memcpy(window->raw + window->raw_length, block.data, block.size);
        window->raw_length += block.size;
        if (window->raw_length > scanner->searched + CG_CONTEXT)
            advance(scanner, window->raw_length - CG_CONTEXT);
    }
}

void cg_finish_scan(cg_scanner *scanner) {
    advance(scanner, scanner->window.raw_length);
    for (int i = 0; i < PATTERNS; i++)
        pcre2_match_data_free(scanner->matches[i]);
    free(scanner);
}

bool cg_scan_text(const char *text, size_t length, cg_hits *hits) {
    cg_scanner *scanner = cg_start_scan(hits);
    if (!scanner)
        return false;
    cg_scan(scanner, (cg_bytes){(const unsigned char *)text, length});
    cg_finish_scan(scanner);
    return true;
}

const char *cg_captured(const cg_hit *hit, const char *name) {
    for (size_t i = 0; i < CG_COUNT(hit->captures); i++)
        if (cg_equal(hit->captures[i].name, name))
            return hit->captures[i].text;
    return NULL;
}
