/* The output formats of `cudaguard report`. Text from the job cannot become markup or a command in
 * any of them. */
#pragma once

#include "core/report/text.h"
#include "findings/list.h"

/* Past this, the forms for people say how many more there are. */
#define CG_MAX_SHOWN 10

/* `merged` is ordered and folded. */
typedef void cg_format(cg_buffer *out, const cg_findings *merged, const cg_text_style *style);
cg_format cg_format_text, cg_format_junit, cg_format_markdown, cg_format_github;

/* A row for each effect. */
void cg_write_effects(cg_buffer *out, const cg_findings *merged, const cg_text_style *style);

/* One finding in full, and after the root cause its effects. */
void cg_write_full_finding(cg_buffer *out, const cg_findings *merged, size_t index,
                           const cg_text_style *style);

/* The headline and the processes, printable. */
void cg_write_title(cg_buffer *out, const cg_finding *finding);

/* Calls `write` for the first CG_MAX_SHOWN findings that are not effects. Returns how many more
 * there are. */
size_t cg_write_each(cg_buffer *out, const cg_findings *merged, const cg_text_style *style,
                     void (*write)(cg_buffer *, const cg_findings *, size_t,
                                   const cg_text_style *));

/* Says, between these two texts, that files could not be read. Nothing if all could. */
void cg_write_unreadable(cg_buffer *out, const cg_findings *merged, const char *before,
                         const char *after);

/* Inside GitHub Actions, annotates the lines and adds to the step's summary. */
void cg_annotate_github(const cg_findings *merged);

/* The folder that paths are shown relative to: GitHub's workspace, or the working folder. */
const char *cg_workspace(void);
