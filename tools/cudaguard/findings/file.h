/* Reads the findings files that the shim writes. */
#pragma once

#include "core/report/finding.h"

#define CG_MAX_FINDINGS_FILE_SIZE (64 << 20)

typedef struct {
    char *path;
    cg_finding **findings;
    size_t count;
    void *document; /* owns the findings' strings */
} cg_findings_file;

/* Returns NULL, or else why the file cannot be read, valid until the next call. Sets
 * `is_foreign` if the reason is that it holds another program's JSON. */
const char *cg_read_findings_file(const char *path, cg_findings_file *file, bool *is_foreign);

/* Writes the findings back, whole or not at all. */
bool cg_save_findings_file(const cg_findings_file *file);

void cg_free_findings_file(cg_findings_file *file);
