/* A preload that fails the shim's FAIL_FROM-th allocation, up to its FAIL_UNTIL-th. */
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static int is_shim_at(struct dl_phdr_info *module, size_t size, void *address) {
    (void)size;
    for (int i = 0; strstr(module->dlpi_name, "libcudaguard") && i < module->dlpi_phnum; i++)
        if ((size_t)address - module->dlpi_addr - module->dlpi_phdr[i].p_vaddr <
            module->dlpi_phdr[i].p_memsz)
            return 1;
    return 0;
}

static bool fails(void *caller) {
    static const char notice[] = "an allocation failed\n";
    static _Atomic long count;
    const char *from = getenv("FAIL_FROM");
    const char *until = getenv("FAIL_UNTIL");
    if (!from || !until || !dl_iterate_phdr(is_shim_at, caller))
        return false;
    long number = ++count;
    if (number < strtol(from, NULL, 10) || number > strtol(until, NULL, 10))
        return false;
    if (write(STDERR_FILENO, notice, strlen(notice)) < 0)
        abort();
    errno = ENOMEM;
    return true;
}

#define FAILS() fails(__builtin_return_address(0))

void *malloc(size_t size) {
    return FAILS() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return FAILS() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    return FAILS() ? NULL : __libc_realloc(memory, size);
}

char *strdup(const char *text) {
    return FAILS() ? NULL : strndup(text, strlen(text));
}

int asprintf(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = FAILS() ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}
