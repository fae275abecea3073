#include "core/base/settings.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/files.h"

const char *const cg_mode_names[] = {"sync", "trace", "off", NULL};
static const char *const switch_names[] = {"on", "off", NULL};

const char *cg_mode_name(cg_mode mode) {
    return cg_mode_names[mode];
}

bool cg_parse_mode(const char *name, cg_mode *mode) {
    for (size_t i = 0; cg_mode_names[i]; i++) {
        if (cg_equal(name, cg_mode_names[i])) {
            *mode = (cg_mode)i;
            return true;
        }
    }
    return false;
}

char *cg_absolute_path(const char *path) {
    char folder[PATH_MAX];
    if (path[0] == '/' || !getcwd(folder, sizeof folder))
        return strdup(path);
    char *absolute;
    return asprintf(&absolute, "%s/%s", folder, path) < 0 ? NULL : absolute;
}

/* Reads up to `limit` digits, and returns how many there were. */
static size_t read_digits(const char **text, size_t limit, uint64_t *number) {
    size_t count = 0;
    for (*number = 0; count < limit && **text >= '0' && **text <= '9'; count++)
        *number = *number * 10 + (uint64_t)(*(*text)++ - '0');
    return count;
}

static bool parse_count(const char *text, uint64_t *count) {
    uint64_t number;
    if (read_digits(&text, 18, &number) == 0 || *text)
        return false;
    *count = number;
    return true;
}

/* strtod would take its decimal point from the job's locale. */
bool cg_parse_seconds(const char *text, uint64_t *duration) {
    uint64_t whole;
    uint64_t fraction = 0;
    size_t digits = read_digits(&text, 9, &whole);
    if (*text == '.') {
        text++;
        size_t places = read_digits(&text, 9, &fraction);
        digits += places;
        for (; places < 9; places++)
            fraction *= 10;
    }
    if (digits == 0 || (*text && !cg_equal(text, "s")))
        return false;
    *duration = whole * CG_SECOND + fraction;
    return true;
}

static bool parse_mode(const char *value, cg_settings *settings) {
    return cg_parse_mode(value, &settings->mode);
}

static bool parse_out(const char *value, cg_settings *settings) {
    settings->out = cg_absolute_path(value);
    return true;
}

static bool parse_log(const char *value, cg_settings *settings) {
    settings->log = cg_absolute_path(value);
    return true;
}

static bool parse_kernels(const char *value, cg_settings *settings) {
    settings->kernels = strdup(value);
    return true;
}

static bool parse_frameworks(const char *value, cg_settings *settings) {
    settings->frameworks = strdup(value);
    return true;
}

static bool parse_wait(const char *value, cg_settings *settings) {
    uint64_t limit;
    if (!cg_parse_seconds(value, &limit) || limit == 0)
        return false;
    settings->wait_limit = limit;
    return true;
}

static bool parse_sync_after(const char *value, cg_settings *settings) {
    return cg_ends_with(value, "s") ? cg_parse_seconds(value, &settings->sync_after_time)
                                    : parse_count(value, &settings->sync_after_launches);
}

static bool parse_values(const char *value, cg_settings *settings) {
    uint64_t mebibytes;
    if (!parse_count(value, &mebibytes) || mebibytes > 1 << 20)
        return false;
    settings->values_limit = mebibytes << 20;
    return true;
}

static bool parse_switch(const char *value, bool *setting) {
    bool on = cg_equal(value, "on") || cg_equal(value, "1");
    if (!on && !cg_equal(value, "off") && !cg_equal(value, "0"))
        return false;
    *setting = on;
    return true;
}

static bool parse_assert_text(const char *value, cg_settings *settings) {
    return parse_switch(value, &settings->assert_text);
}

static bool parse_journal(const char *value, cg_settings *settings) {
    return parse_switch(value, &settings->journal);
}

const cg_setting cg_setting_table[] = {
    {"CUDAGUARD_MODE", "mode", "MODE", "sync (the default), trace or off", "sync, trace or off",
     parse_mode, cg_mode_names},
    {"CUDAGUARD_OUT", "out", "DIR", "keep the findings as JSON files in DIR", "a folder",
     parse_out},
    {"CUDAGUARD_LOG", "log", "FILE", "append reports to FILE instead of standard error", "a file",
     parse_log},
    {"CUDAGUARD_WAIT", "wait", "SECONDS", "wait at most this long for a launch (default 2)",
     "a number of seconds above 0, such as 2 or 0.5", parse_wait},
    {"CUDAGUARD_SYNC_AFTER", "sync-after", "N|Ns", "start waiting after N launches or N seconds",
     "a number of launches, such as 50000, or of seconds, such as 90s", parse_sync_after},
    {"CUDAGUARD_KERNELS", "kernels", "A,B", "wait only for kernels whose name contains A or B",
     "parts of kernel names, separated by commas", parse_kernels},
    {"CUDAGUARD_FRAMEWORKS", "frameworks", "A,B", "packages or paths that are not your code",
     "package names or paths, separated by commas", parse_frameworks},
    {"CUDAGUARD_VALUES", "values", "MIB", "copy index tensors up to this size (default 32)",
     "a whole number of MiB, or 0 for none", parse_values},
    {"CUDAGUARD_ASSERT_TEXT", "assert-text", "on|off",
     "read assertions as the driver prints them (default on)", "on or off", parse_assert_text,
     switch_names},
    {"CUDAGUARD_JOURNAL", "journal", "on|off",
     "keep launches in a file, for hangs and attach (default on)", "on or off", parse_journal,
     switch_names},
    {0},
};

static cg_settings current = {
    .wait_limit = 2 * CG_SECOND, .values_limit = 32 << 20, .assert_text = true, .journal = true};

/* A shell replaces unsetenv with its own function, which does nothing before main(). */
static void remove_variable(const char *name) {
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!cg_starts_with(*entry, name) || (*entry)[strlen(name)] != '=')
            *kept++ = *entry;
    *kept = NULL;
}

static void read_environment(void) {
    int saved_errno = errno;
    for (const cg_setting *setting = cg_setting_table; setting->variable; setting++) {
        const char *value = getenv(setting->variable);
        if (!value || !*value || setting->parse(value, &current))
            continue;
        cg_print_error("ignoring %s=%.100s: it must be %s", setting->variable, value,
                       setting->accepted);
        remove_variable(setting->variable);
    }
    const char *run = getenv(CG_RUN_VARIABLE);
    current.run = run && *run ? strdup(run) : NULL;
    current.dumps_core = cg_equal(getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION"), "1");
    current.start_folder = getcwd(NULL, 0);
    current.start_time = cg_now();
    errno = saved_errno;
}

CG_READ_MOSTLY _Atomic(const cg_settings *) cg_known_settings;

const cg_settings *cg_read_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    cg_known_settings = &current;
    return &current;
}
