/* Prints failed assertions. The route that the real driver takes is not known, so each is offered.
 */
#include <stdarg.h>
#include <unistd.h>

#include "driver/sim.h"

int sim_fail_assertion(const work *item, const char *place, const char *expression, int thread) {
    CUcontext context = item->context;
    char *text;
    if (asprintf(&text, "%s%s: block: [0,0,0], thread: [%d,0,0] Assertion `%s` failed.\n",
                 context->assertions ? context->assertions : "", place, thread, expression) < 0)
        sim_misuse("out of host memory");
    free(context->assertions);
    context->assertions = text;
    return CUDA_ERROR_ASSERT;
}

static void print_with_vfprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

static void *print(void *argument) {
    char *text = argument;
    size_t length = strlen(text);
    if (sim_setting_is("SIMGPU_ASSERT_ROUTE", "write")) {
        for (size_t at = 0; at < length; at += 50) /* in pieces that split lines */
            if (write(STDERR_FILENO, text + at, length - at < 50 ? length - at : 50) < 0)
                break;
    } else if (sim_setting_is("SIMGPU_ASSERT_ROUTE", "fwrite")) {
        fwrite(text, 1, length, stderr);
    } else if (sim_setting_is("SIMGPU_ASSERT_ROUTE", "fputs")) {
        fputs(text, stderr);
    } else if (sim_setting_is("SIMGPU_ASSERT_ROUTE", "vfprintf")) {
        print_with_vfprintf("%s", text);
    } else if (sim_setting_is("SIMGPU_ASSERT_ROUTE", "unseen")) {
        dprintf(STDERR_FILENO, "%s", text);
    } else {
        fprintf(stderr, "%.*s", (int)length, text);
    }
    free(text);
    return NULL;
}

void sim_print_assertions(CUcontext context) {
    char *text = context->assertions;
    context->assertions = NULL;
    pthread_t thread;
    if (text && sim_setting_is("SIMGPU_ASSERT_ROUTE", "thread") &&
        !pthread_create(&thread, NULL, print, text))
        pthread_detach(thread);
    else if (text)
        print(text);
}
