#include "job/process_tree.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/files.h"

enum { STATE_FIELD = 3, PARENT_FIELD = 4, THREADS_FIELD = 20, START_FIELD = 22 };

/* `fields` starts at the state, which follows the name. */
static uint64_t number_in(const char *fields, int wanted) {
    for (int field = STATE_FIELD; fields && field < wanted; field++)
        fields = strchr(fields + 1, ' ');
    return fields ? strtoull(fields, NULL, 10) : 0;
}

static bool read_living(int pid, cg_relative *process) {
    char path[32];
    char line[1024] = "";
    size_t size;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int descriptor = cg_open_regular(path, &size);
    if (descriptor < 0)
        return false;
    bool is_read = read(descriptor, line, sizeof line - 1) > 0;
    close(descriptor);
    const char *name_end = is_read ? strrchr(line, ')') : NULL;
    if (!name_end || strlen(name_end) < 3)
        return false;
    const char *fields = name_end + 2;
    *process =
        (cg_relative){pid, (int)number_in(fields, PARENT_FIELD), number_in(fields, START_FIELD)};
    /* Its first thread may end before the others do. */
    return *fields != 'Z' || number_in(fields, THREADS_FIELD) > 1;
}

static bool add_member(cg_family *family, cg_relative member) {
    cg_relative *grown = realloc(family->members, (family->count + 1) * sizeof *grown);
    if (!grown)
        return false;
    family->members = grown;
    family->members[family->count++] = member;
    return true;
}

bool cg_add_relative(cg_family *family, int pid) {
    cg_relative process;
    return pid > 0 && read_living(pid, &process) && add_member(family, process);
}

static void add_if_process(const char *path, void *everyone) {
    cg_add_relative(everyone, (int)strtol(cg_base_name(path), NULL, 10));
}

static bool is_among(const cg_family *family, cg_relative process) {
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].pid == process.pid && family->members[i].start == process.start)
            return true;
    return false;
}

void cg_add_descendants(cg_family *family) {
    cg_family everyone = {0};
    cg_list_folder("/proc", "", add_if_process, &everyone);
    for (size_t i = 0; i < family->count; i++) {
        cg_relative parent = family->members[i];
        size_t candidates = is_among(&everyone, parent) ? everyone.count : 0;
        for (size_t j = 0; j < candidates; j++)
            if (everyone.members[j].parent == parent.pid && !is_among(family, everyone.members[j]))
                add_member(family, everyone.members[j]);
    }
    free(everyone.members);
}

size_t cg_signal_family(const cg_family *family, int signal) {
    size_t living = 0;
    for (size_t i = 0; i < family->count; i++) {
        cg_relative now;
        if (read_living(family->members[i].pid, &now) && now.start == family->members[i].start)
            living += kill(now.pid, signal) == 0;
    }
    return living;
}
