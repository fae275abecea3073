#include "machine/spelling.h"

#include <ctype.h>
#include <stdint.h>

#define MAX_NAME_LENGTH 64

size_t cg_edit_distance(const char *name, size_t length, const char *wanted) {
    if (length > MAX_NAME_LENGTH)
        return SIZE_MAX;
    size_t row[MAX_NAME_LENGTH + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *wanted; wanted++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t best =
                diagonal + (toupper((unsigned char)name[j - 1]) != toupper((unsigned char)*wanted));
            diagonal = row[j];
            best = row[j] + 1 < best ? row[j] + 1 : best;
            row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
        }
    }
    return row[length];
}
