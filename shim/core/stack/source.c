#include "core/stack/source.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "core/report/cells.h"

#define MAX_LINE_LENGTH 200
#define MAX_FILE_SIZE (16 << 20)

/* Returns the line's length, or -1. The file is not mapped, because an editor may truncate it,
 * which would raise SIGBUS. */
static int read_line(int descriptor, int line, char text[MAX_LINE_LENGTH]) {
    char block[4096];
    int length = 0;
    ssize_t count;
    while (line > 0 && (count = read(descriptor, block, sizeof block)) > 0) {
        for (ssize_t i = 0; i < count && line > 0; i++) {
            if (block[i] == '\n')
                line--;
            else if (line == 1 && length < MAX_LINE_LENGTH && block[i] != '\r')
                text[length++] = block[i];
        }
    }
    return length > 0 ? length : -1;
}

static int open_source(const char *file, size_t *size) {
    const char *folder = cg_get_settings()->start_folder;
    if (!file || (file[0] != '/' && !folder))
        return -1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", file[0] == '/' ? "." : folder, file);
    return cg_open_regular(file[0] == '/' ? file : path, size);
}

static const char *line_of_cell(cg_arena *arena, const char *text, int line) {
    for (; text && line > 1; line--)
        text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
    size_t length = text && line == 1 ? strcspn(text, "\r\n") : 0;
    return length ? cg_arena_copy_part(arena, text,
                                       length < MAX_LINE_LENGTH ? length : MAX_LINE_LENGTH)
                  : NULL;
}

const char *cg_source_line(cg_arena *arena, const char *file, int line) {
    const char *cell = cg_cell_source(file);
    if (cell)
        return line_of_cell(arena, cell, line);
    size_t size;
    int descriptor = line > 0 ? open_source(file, &size) : -1;
    if (descriptor < 0)
        return NULL;
    char text[MAX_LINE_LENGTH];
    int length = size <= MAX_FILE_SIZE ? read_line(descriptor, line, text) : -1;
    close(descriptor);
    return length < 0 ? NULL : cg_arena_copy_part(arena, text, (size_t)length);
}

static char *read_whole(cg_arena *arena, const char *file) {
    const char *cell = cg_cell_source(file);
    if (cell)
        return cg_arena_copy(arena, cell);
    size_t size;
    int descriptor = open_source(file, &size);
    if (descriptor < 0)
        return NULL;
    char *text = size <= MAX_FILE_SIZE ? cg_arena_alloc(arena, size + 1) : NULL;
    size_t length = 0;
    ssize_t count;
    while (text && (count = read(descriptor, text + length, size - length)) > 0)
        length += (size_t)count;
    close(descriptor);
    return text;
}

cg_source cg_read_source(cg_arena *arena, const char *file) {
    char *text = read_whole(arena, file);
    size_t count = 1;
    for (const char *at = text; at && (at = strchr(at, '\n')); at++)
        count++;
    cg_source source = {text ? (char **)cg_arena_alloc(arena, count * sizeof(char *)) : NULL, 0};
    while (source.lines && text)
        source.lines[source.count++] = strsep(&text, "\n");
    return source;
}
