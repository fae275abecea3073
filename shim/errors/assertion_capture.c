#include "errors/assertion_capture.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/lock.h"
#include "core/base/settings.h"
#include "core/loader/driver.h"

#define MAX_LINE_LENGTH 8192
#define QUIET_TIME (20 * CG_MILLISECOND)
#define FIRST_LINE_TIMEOUT (150 * CG_MILLISECOND)
#define TIMEOUT CG_SECOND

static atomic_bool is_redirected;
static atomic_uint_fast64_t last_output;
static cg_lock lock;
static char line[MAX_LINE_LENGTH];
static size_t line_length;
static cg_assertion first;

static void end_line(void) {
    static cg_assertion parsed;
    line[line_length] = '\0';
    line_length = 0;
    if (!cg_parse_assertion(line, &parsed))
        return;
    if (first.threads == 0)
        first = parsed;
    else if (cg_same_assertion(&first, &parsed))
        first.threads++;
    else
        first.has_others = true;
    last_output = cg_now();
}

/* A line may come in pieces. */
static void observe(const char *data, size_t length) {
    int saved_errno = errno;
    cg_lock_take(&lock);
    for (size_t i = 0; i < length; i++) {
        if (data[i] == '\n')
            end_line();
        else if (line_length + 1 < MAX_LINE_LENGTH)
            line[line_length++] = data[i];
    }
    cg_lock_release(&lock);
    errno = saved_errno;
}

static bool is_standard(const FILE *stream) {
    return stream == stderr || stream == stdout;
}

static int capturing_vfprintf(FILE *stream, const char *format, va_list arguments) {
    if (is_standard(stream)) {
        int saved_errno = errno;
        va_list copy;
        va_copy(copy, arguments);
        char *text;
        int length = vasprintf(&text, format, copy);
        va_end(copy);
        if (length >= 0) {
            observe(text, (size_t)length);
            free(text);
        }
        errno = saved_errno;
    }
    return vfprintf(stream, format, arguments);
}

static int capturing_fprintf(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = capturing_vfprintf(stream, format, arguments);
    va_end(arguments);
    return result;
}

static int capturing_fputs(const char *text, FILE *stream) {
    if (is_standard(stream))
        observe(text, strlen(text));
    return fputs(text, stream);
}

static size_t capturing_fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    if (is_standard(stream))
        observe(data, size * count);
    return fwrite(data, size, count, stream);
}

static ssize_t capturing_write(int descriptor, const void *data, size_t length) {
    ssize_t written = write(descriptor, data, length);
    if ((descriptor == STDERR_FILENO || descriptor == STDOUT_FILENO) && written > 0)
        observe(data, (size_t)written);
    return written;
}

static bool redirect(const char *name, void **slot, void *module) {
    static const struct {
        const char *name;
        void *redirect;
    } redirects[] = {{"fprintf", capturing_fprintf},
                     {"vfprintf", capturing_vfprintf},
                     {"fputs", capturing_fputs},
                     {"fwrite", capturing_fwrite},
                     {"write", capturing_write}};
    for (size_t i = 0; i < CG_COUNT(redirects); i++)
        if (cg_equal(name, redirects[i].name) &&
            cg_redirect_import(module, slot, redirects[i].redirect))
            is_redirected = true;
    return false;
}

/* WSL2 has two driver libraries, one in front of the other. */
static bool redirect_module(const cg_module *module, void *found) {
    if (cg_is_driver(module)) {
        cg_find_import(module, redirect, (void *)module);
        *(bool *)found = true;
    }
    return false;
}

void cg_start_assertion_capture(void) {
    static CG_READ_MOSTLY atomic_uint done_in;
    unsigned generation = atomic_load_explicit(&cg_unload_generation, memory_order_relaxed);
    if (atomic_load_explicit(&done_in, memory_order_relaxed) == generation)
        return;
    bool found = !cg_get_settings()->assert_text;
    if (!found) /* the walk holds the loader's lock, so two threads cannot redirect at once */
        cg_find_module(redirect_module, &found, NULL);
    if (found)
        done_in = generation;
}

bool cg_has_seen_assertion(void) {
    return last_output != 0;
}

cg_assertion cg_take_assertion(void) {
    for (uint64_t start = cg_now(); is_redirected; cg_sleep(CG_MILLISECOND)) {
        uint64_t last = last_output;
        uint64_t now = cg_now();
        if (last ? now - last > QUIET_TIME || now - start > TIMEOUT
                 : now - start > FIRST_LINE_TIMEOUT)
            break;
    }
    cg_lock_take(&lock);
    cg_assertion taken = first;
    first.threads = 0;
    last_output = 0;
    cg_lock_release(&lock);
    return taken;
}

void cg_assertion_capture_after_fork(void) {
    cg_lock_reset(&lock);
    line_length = 0;
    first.threads = 0;
}
