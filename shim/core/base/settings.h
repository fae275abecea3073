/* The shim's settings. One table gives each its variable, its flag of `run` and its help. */
#pragma once

#include "core/base/common.h"

typedef enum { CG_MODE_SYNC, CG_MODE_TRACE, CG_MODE_OFF } cg_mode;

typedef struct {
    cg_mode mode;
    const char *out;        /* absolute, or NULL */
    const char *log;        /* absolute, or NULL */
    const char *kernels;    /* comma-separated, or NULL */
    const char *frameworks; /* comma-separated, or NULL */
    uint64_t wait_limit;    /* nanoseconds */
    uint64_t sync_after_launches;
    uint64_t sync_after_time; /* nanoseconds */
    size_t values_limit;      /* bytes */
    bool assert_text;
    bool journal;

    /* These are not settings, but are read at the same time. */
    const char *run;          /* the id that `cudaguard run` gave this job, or NULL */
    const char *start_folder; /* the working directory at start-up, or NULL */
    uint64_t start_time;
    bool dumps_core; /* at a fault, the driver will write a GPU core dump and abort the process */
} cg_settings;

typedef struct {
    const char *variable;
    const char *flag;
    const char *placeholder;
    const char *help;
    const char *accepted;
    /* Returns false, with the settings unchanged, if the value is not accepted. */
    bool (*parse)(const char *value, cg_settings *settings);
    const char *const *choices; /* the values that completion offers, up to a NULL; may be NULL */
} cg_setting;

#define CG_RUN_VARIABLE "CUDAGUARD_RUN"

/* Ends with an entry whose variable is NULL. */
extern const cg_setting cg_setting_table[];

/* Reads the environment on first use. A bad value gets one line on standard error and is taken
 * out of the environment, so that child processes do not repeat the line. Thread-safe. */
const cg_settings *cg_read_settings(void);
extern _Atomic(const cg_settings *) cg_known_settings;

static inline const cg_settings *cg_get_settings(void) {
    const cg_settings *known = cg_known_settings;
    return known ? known : cg_read_settings();
}

/* Reads "2", "0.5" or "90s", as nanoseconds. */
bool cg_parse_seconds(const char *text, uint64_t *duration);

/* In the order of cg_mode, up to a NULL. */
extern const char *const cg_mode_names[];

bool cg_parse_mode(const char *name, cg_mode *mode);
const char *cg_mode_name(cg_mode mode);

/* Returns a malloc'd absolute form of the path, or NULL. */
char *cg_absolute_path(const char *path);
