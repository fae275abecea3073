#include "log/unrecognised.h"

#include <ctype.h>

#include "log/pattern.h"
#include "log/recovery.h"

#define LINES_BEFORE 3
#define FRAME_LINES 8 /* a frame's file, and the source lines that a notebook shows under it */

static const cg_rule unknown_error = {
    CG_CAUSE_LOG_UNRECOGNISED, CG_UNRECOGNISED,
    .headline = "the log has an error about the GPU that cudaguard does not know"};

/* Judging every line would be too slow. So only the end of a file is read line by line, and before
 * that the lines with one of these. Each starts with a rare pair of letters, which is fastest. */
static const char *const error_words[] = {"rror", "fail", "fatal", "xception"};

static bool is_matched(const cg_scan_state *scan, const cg_line *line) {
    return memchr(scan->is_matched + line->start, 1, line->end - line->start);
}

static cg_quoted_line quote_whole(cg_scan_state *scan, const cg_line *line) {
    size_t start = cg_normalized_position(&scan->window, line->start);
    size_t end = cg_normalized_position(&scan->window, line->end);
    int rank;
    return start < end
               ? cg_quote(scan, start,
                          end < start + CG_QUOTED_LENGTH ? end : start + CG_QUOTED_LENGTH, &rank)
               : (cg_quoted_line){0};
}

static void add_neighbour(cg_scan_state *scan, const cg_line *line) {
    cg_quoted_line quote = quote_whole(scan, line);
    if (quote.text)
        scan->hits->neighbours[scan->hits->neighbour_count++] = quote;
}

static void add_neighbours(cg_scan_state *scan, const cg_line *error) {
    cg_line line = {.start = error->start};
    for (int i = 0; i < LINES_BEFORE && cg_read_line_before(&scan->window, line.start, &line);)
        i++;
    for (size_t at = line.start; at < error->start && scan->hits->neighbour_count < LINES_BEFORE;
         at = line.next) {
        cg_read_line(&scan->window, at, &line);
        add_neighbour(scan, &line);
    }
    line.next = error->next;
    for (int i = LINES_BEFORE; i < CG_MAX_NEIGHBOURS && line.next < scan->window.raw_length; i++) {
        cg_read_line(&scan->window, line.next, &line);
        add_neighbour(scan, &line);
    }
}

static bool continues_about_gpu(const cg_window *window, const cg_line *error) {
    if (!cg_ends_with(error->text, ":"))
        return false;
    cg_line line;
    cg_read_line(window, error->next, &line);
    return cg_mentions_gpu(&line);
}

static bool is_raised_by_gpu_code(const cg_window *window, const cg_line *error) {
    cg_line line = {.start = error->start};
    for (int i = 0; i < FRAME_LINES && cg_read_line_before(window, line.start, &line); i++)
        if (cg_is_frame(&line))
            return cg_is_gpu_frame(&line);
    return false;
}

static bool is_about_gpu(const cg_window *window, const cg_line *line, cg_line_severity severity) {
    return !cg_is_host_error(line) &&
           (cg_mentions_gpu(line) ||
            (severity >= CG_LINE_ERROR && continues_about_gpu(window, line)) ||
            (severity == CG_LINE_EXCEPTION && is_raised_by_gpu_code(window, line)));
}

/* A line with no level is an error only if the job stops there. */
static bool stops_the_job(const cg_window *window, const cg_line *line, cg_line_severity severity) {
    cg_next_event next = cg_event_after(window, line);
    return next == CG_JOB_EXITS || (next == CG_LOG_ENDS && severity == CG_LINE_COMPLAINT);
}

static const cg_rule *rule_for(const cg_line *line) {
    static cg_pattern patterns[CG_MAX_WORDINGS];
    size_t count;
    const cg_rule *wordings = cg_log_wordings(&count);
    for (size_t i = 0; i < count; i++) {
        patterns[i].source = wordings[i].text;
        if (cg_matches(&patterns[i], line))
            return &wordings[i];
    }
    return &unknown_error;
}

/* A message often ends with its own advice, which the quote may have cut off. */
static void capture_setting(cg_scan_state *scan, const cg_line *line, cg_hit *hit) {
    static cg_pattern setting = {"\\b (set(ting)? | us(e|ing) | pass(ing)? | add(ing)? | try | "
                                 "export) \\ [`'\"]? \\K (--\\w | \\w+=\\S)"};
    size_t at = cg_find_pattern(&setting, line);
    if (at == CG_NOT_FOUND)
        return;
    size_t length = strcspn(line->text + at, " `'\",");
    length -= line->text[at + length - 1] == '.';
    hit->captures[0].name = "setting";
    hit->captures[0].text = cg_arena_copy_part(&scan->hits->arena, line->text + at, length);
}

static void record(cg_unrecognised_search *search, cg_scan_state *scan, const cg_line *line,
                   cg_line_severity severity) {
    size_t recovery = cg_find_recovery(
        &scan->window, line, severity == CG_LINE_EXCEPTION ? CG_NEEDS_RETRY : CG_NEEDS_PROGRESS);
    search->recovered_until = scan->offset + recovery;
    search->recovered_from = severity;
    if (recovery && search->has_handled)
        return;
    size_t start = cg_normalized_position(&scan->window, line->start);
    size_t end = cg_normalized_position(&scan->window, line->end);
    cg_hit *hit = start < end ? cg_add_hit(scan, rule_for(line), start, start + 1) : NULL;
    if (!hit)
        return;
    hit->quote = quote_whole(scan, line).text;
    capture_setting(scan, line, hit);
    hit->is_unhandled = !recovery;
    *(recovery ? &search->has_handled : &search->has_unhandled) = true;
    if (!recovery)
        add_neighbours(scan, line);
}

static void judge(cg_unrecognised_search *search, cg_scan_state *scan, const cg_line *line) {
    cg_line_severity severity = is_matched(scan, line) ? CG_LINE_ORDINARY : cg_severity_of(line);
    if (severity <= CG_LINE_WARNING || cg_is_launcher_error(line) ||
        (scan->offset + line->start < search->recovered_until &&
         severity <= search->recovered_from))
        return;
    if (!is_about_gpu(&scan->window, line, severity)) {
        if (severity == CG_LINE_EXCEPTION && !scan->hits->other_error.text)
            scan->hits->other_error = quote_whole(scan, line);
    } else if (severity >= CG_LINE_ERROR || stops_the_job(&scan->window, line, severity)) {
        record(search, scan, line, severity);
    }
}

/* Training logs measure an error on every line, as in "val_error=0.25". */
static bool is_measurement(const char *value) {
    value += *value == '_' ? strspn(value, "_abcdefghijklmnopqrstuvwxyz") : *value == 's';
    value += strspn(value, "'\":=");
    return isdigit((unsigned char)value[0]) && value[1] == '.';
}

static const char *find_word(const char *text, const char *word) {
    while ((text = strstr(text, word)) && is_measurement(text + strlen(word)))
        text++;
    return text;
}

/* Returns the raw position of the first error word from `at` on. `found` keeps each word's next
 * place from call to call. */
static size_t next_error_word(const cg_window *window, size_t at, const char **found) {
    const char *from = window->normalized + cg_normalized_position(window, at);
    const char *end = window->normalized + window->length;
    const char *first = end;
    for (size_t i = 0; i < CG_COUNT(error_words); i++) {
        if (!found[i] || found[i] < from)
            found[i] = find_word(from, error_words[i]);
        found[i] = found[i] ? found[i] : end;
        first = found[i] < first ? found[i] : first;
    }
    return window->origin[first - window->normalized];
}

void cg_find_unrecognised(cg_unrecognised_search *search, cg_scan_state *scan) {
    const cg_window *window = &scan->window;
    const char *found[CG_COUNT(error_words)] = {0};
    size_t tail = window->raw_length > CG_CONTEXT_SIZE ? window->raw_length - CG_CONTEXT_SIZE : 0;
    cg_line line;
    for (size_t at = search->next > scan->offset ? search->next - scan->offset : 0;
         !search->has_unhandled; at = line.next) {
        /* Until the file ends, its tail lies past the part that is being searched. */
        size_t word = at < tail ? next_error_word(window, at, found) : at;
        at = at < tail && word > tail ? tail : word;
        search->next = scan->offset + (at < scan->to ? at : cg_line_start(window, scan->to));
        if (at >= scan->to)
            return;
        cg_read_line(window, cg_line_start(window, at), &line);
        /* The rules have not seen all of this line yet. The next search starts with it. */
        if (line.end > scan->to)
            return;
        judge(search, scan, &line);
    }
}
