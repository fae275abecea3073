#include "core/probe/driver_log.h"

#include <stdio.h>
#include <stdlib.h>

#define LOG_CAPACITY 25600 /* the maximum in the driver's documentation */

char *cg_copy_driver_log(const cg_driver *driver) {
    size_t size = LOG_CAPACITY;
    char *log = driver->cuLogsDumpToMemory ? calloc(1, size + 1) : NULL;
    if (log && CG_DRIVER_OK(driver, cuLogsDumpToMemory, NULL, log, &size, 0))
        return log;
    free(log);
    return NULL;
}

/* An entry reads "[time][thread][CUDA][E] message". A failed call logs its reasons, and then
 * "Returning CODE (NAME) from FUNCTION". */
cg_driver_log cg_read_driver_log(char *log, pthread_t failed_thread, int code, cg_arena *arena) {
    if (!log)
        return (cg_driver_log){0};
    char thread[32];
    char ending[32];
    snprintf(thread, sizeof thread, "][%lu][", (unsigned long)failed_thread);
    snprintf(ending, sizeof ending, "Returning %d ", code);

    cg_driver_log latest = {0};
    bool ended = false;
    char *rest;
    for (char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *message = strstr(line, "] ");
        if (!message || !cg_contains(line, thread))
            continue;
        latest.count = ended ? 0 : latest.count - (latest.count == CG_MAX_LOG_LINES);
        latest.lines[latest.count++] = message + 2;
        ended = cg_starts_with(message + 2, "Returning ");
    }

    cg_driver_log found = {0};
    bool is_this_failure = ended && cg_starts_with(latest.lines[latest.count - 1], ending);
    for (size_t i = 0; is_this_failure && i < latest.count; i++)
        if ((found.lines[found.count] = cg_arena_copy(arena, latest.lines[i])))
            found.count++;
    return found;
}
