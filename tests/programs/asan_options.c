/* Has ASan options of its own, and trips ASan so that they show. */
#include <stdlib.h>

const char *__asan_default_options(void) {
    return "exitcode=33";
}

int main(int argc, char **argv) {
    (void)argv;
    volatile char *block = calloc(1, (size_t)argc);
    char past_the_end = block[argc]; // NOLINT(clang-analyzer-security.ArrayBound)
    free((void *)block);
    return past_the_end;
}
