#include "core/report/json.h"

#include <inttypes.h>

/* Writes the comma that a new member or element needs. */
static void separate(cg_buffer *out) {
    if (out->length > 0 && !strchr("{[ ", out->data[out->length - 1]))
        cg_buffer_puts(out, ", ");
}

static void put_key(cg_buffer *out, const char *key) {
    separate(out);
    cg_buffer_put_json(out, key);
    cg_buffer_puts(out, ": ");
}

/* Opens an object or an array, as a member if there is a key. */
static void open_value(cg_buffer *out, const char *key, const char *bracket) {
    if (key)
        put_key(out, key);
    else
        separate(out);
    cg_buffer_puts(out, bracket);
}

static void put_string(cg_buffer *out, const char *key, const char *text) {
    if (!text)
        return;
    put_key(out, key);
    cg_buffer_put_json(out, text);
}

static void put_number(cg_buffer *out, const char *key, int64_t number) {
    put_key(out, key);
    cg_buffer_printf(out, "%" PRId64, number);
}

void cg_write_json_frame(cg_buffer *out, const char *key, const cg_frame *frame) {
    if (!cg_frame_is_known(frame))
        return;
    open_value(out, key, "{");
    put_string(out, "file", frame->file);
    if (frame->line > 0)
        put_number(out, "line", frame->line);
    put_string(out, "function", frame->function);
    put_string(out, "module", frame->module);
    if (frame->module)
        put_number(out, "offset", (int64_t)frame->offset);
    put_string(out, "source", frame->source);
    if (frame->folded)
        open_value(out, "folded", "true");
    cg_buffer_puts(out, "}");
}

static void put_stack(cg_buffer *out, const char *key, const cg_stack *stack) {
    open_value(out, key, "[");
    for (size_t i = 0; i < stack->count; i++)
        cg_write_json_frame(out, NULL, &stack->frames[i]);
    cg_buffer_puts(out, "]");
}

static void put_texts(cg_buffer *out, const char *key, const char *const *texts, size_t count) {
    open_value(out, key, "[");
    for (size_t i = 0; i < count; i++) {
        separate(out);
        cg_buffer_put_json(out, texts[i]);
    }
    cg_buffer_puts(out, "]");
}

static void put_process(cg_buffer *out, const char *key, cg_process_id process) {
    open_value(out, key, "{");
    put_string(out, "host", process.host);
    if (process.pid)
        put_number(out, "pid", process.pid);
    if (process.has_rank)
        put_number(out, "rank", process.rank);
    cg_buffer_puts(out, "}");
}

static void put_suspects(cg_buffer *out, const cg_finding *finding) {
    open_value(out, "suspects", "[");
    for (size_t i = 0; i < finding->suspect_count; i++) {
        open_value(out, NULL, "{");
        put_string(out, "kernel", finding->suspects[i].kernel);
        cg_write_json_frame(out, "site", &finding->suspects[i].site);
        cg_buffer_puts(out, "}");
    }
    cg_buffer_puts(out, "]");
}

static void put_explanation(cg_buffer *out, const cg_finding *finding) {
    open_value(out, "evidence", "{");
    for (size_t i = 0; i < finding->evidence_count; i++)
        open_value(out, finding->evidence[i].key, finding->evidence[i].json);
    cg_buffer_puts(out, "}");

    open_value(out, "details", "[");
    for (size_t i = 0; i < finding->detail_count; i++) {
        open_value(out, NULL, "{");
        put_string(out, "label", finding->details[i].label);
        put_string(out, "text", finding->details[i].text);
        cg_buffer_puts(out, "}");
    }
    cg_buffer_puts(out, "]");
    put_texts(out, "fixes", finding->fixes.lines, finding->fixes.count);
    put_texts(out, "notes", finding->notes.lines, finding->notes.count);
}

static void put_origin(cg_buffer *out, const cg_finding *finding) {
    if (finding->python.count || finding->native.count) {
        open_value(out, "stacks", "{");
        put_stack(out, "python", &finding->python);
        put_stack(out, "native", &finding->native);
        if (finding->waiting.count)
            put_stack(out, "waiting", &finding->waiting);
        cg_buffer_puts(out, "}");
    }
    if (finding->pid || finding->has_rank)
        put_process(out, "process", cg_process_of(finding));
    if (finding->process_count) {
        open_value(out, "processes", "[");
        for (size_t i = 0; i < finding->process_count; i++)
            put_process(out, NULL, finding->processes[i]);
        cg_buffer_puts(out, "]");
    }
    put_string(out, "test", finding->test);
    if (finding->later_test_count)
        put_texts(out, "later_tests", finding->later_tests, finding->later_test_count);
    put_string(out, "label", finding->label);
    put_string(out, "run", finding->run);
    put_string(out, "time", finding->time);
}

static void put_finding(cg_buffer *out, const cg_finding *finding) {
    open_value(out, NULL, "\n{");
    put_string(out, "cause", cg_cause_name_of(finding));
    put_string(out, "severity", cg_severity_names[finding->severity]);
    put_string(out, "headline", finding->headline);
    put_string(out, "certainty", cg_certainty_names[finding->certainty]);
    put_string(out, "if_job_fails", cg_if_job_fails_names[finding->if_job_fails]);
    if (finding->is_unreported)
        open_value(out, "unreported", "true");
    if (finding->is_effect)
        open_value(out, "effect", "true");
    cg_write_json_frame(out, "site", &finding->site);
    cg_write_json_frame(out, "python_site", &finding->python_site);
    cg_write_json_frame(out, "library_site", &finding->library_site);
    cg_write_json_frame(out, "capture_site", &finding->capture_site);
    put_string(out, "api", finding->api);
    if (finding->error_code) {
        open_value(out, "error", "{");
        put_number(out, "code", finding->error_code);
        put_string(out, "name", finding->error_name);
        cg_buffer_puts(out, "}");
    }
    put_string(out, "kernel", finding->kernel);
    if (finding->suspect_count)
        put_suspects(out, finding);
    put_explanation(out, finding);
    put_origin(out, finding);
    cg_buffer_puts(out, "}");
}

void cg_write_json(cg_buffer *out, cg_finding *const *findings, size_t count, const char *extra) {
    cg_buffer_printf(out, "{\"format\": %d, \"findings\": [", CG_FORMAT_VERSION);
    for (cg_severity severity = CG_ERROR; severity <= CG_NOTE; severity++)
        for (size_t i = 0; i < count; i++)
            if (findings[i]->severity == severity)
                put_finding(out, findings[i]);
    cg_buffer_printf(out, "]%s%s}\n", extra ? ",\n" : "", extra ? extra : "");
}
