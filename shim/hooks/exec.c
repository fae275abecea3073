/* An exec ends the program without an exit, which is how a killed one looks. These hooks record it
 * in the journal. Each function needs one, because the C library's own do not call each other
 * through the loader. */
#include <stdarg.h>
#include <unistd.h>

#include "core/journal/writer.h"
#include "hooks/libc.h"

CG_DEFINE_NEXT(execv, __typeof__(execv))
CG_DEFINE_NEXT(execvp, __typeof__(execvp))
CG_DEFINE_NEXT(execve, __typeof__(execve))
CG_DEFINE_NEXT(execvpe, __typeof__(execvpe))
CG_DEFINE_NEXT(fexecve, __typeof__(fexecve))

static int after_failure(int result) {
    cg_count_exec(-1);
    return result;
}

#define EXEC(name, ...) (cg_count_exec(1), after_failure(next_##name()(__VA_ARGS__)))

CG_EXPORT int execv(const char *path, char *const arguments[]) {
    return EXEC(execv, path, arguments);
}

CG_EXPORT int execvp(const char *file, char *const arguments[]) {
    return EXEC(execvp, file, arguments);
}

CG_EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return EXEC(execve, path, arguments, environment);
}

CG_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return EXEC(execvpe, file, arguments, environment);
}

CG_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
    return EXEC(fexecve, descriptor, arguments, environment);
}

typedef enum { EXECL, EXECLP, EXECLE } list_form;

/* A list of arguments cannot be passed on, so it becomes an array, on the stack as in glibc. */
static int exec_list(list_form form, const char *path, const char *first, va_list rest) {
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, char *))
        count++;
    va_end(counted);

    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    if (form == EXECLE)
        return EXEC(execve, path, arguments, va_arg(rest, char **));
    return form == EXECLP ? EXEC(execvp, path, arguments) : EXEC(execv, path, arguments);
}

#define DEFINE_LIST_HOOK(name, form)                                      \
    CG_EXPORT int name(const char *path, const char *first, ...) {        \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        const char *volatile maybe_null =                                 \
            first; /* which glibc allows, though it declares otherwise */ \
        int result = exec_list(form, path, maybe_null, rest);             \
        va_end(rest);                                                     \
        return result;                                                    \
    }

DEFINE_LIST_HOOK(execl, EXECL)
DEFINE_LIST_HOOK(execlp, EXECLP)
DEFINE_LIST_HOOK(execle, EXECLE)
