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

static bool read_running_process(int pid, cg_tree_process *process) {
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
    *process = (cg_tree_process){pid, (int)number_in(fields, PARENT_FIELD),
                                 number_in(fields, START_FIELD)};
    /* Its first thread may end before the others do. */
    return *fields != 'Z' || number_in(fields, THREADS_FIELD) > 1;
}

static bool add_member(cg_process_tree *tree, cg_tree_process member) {
    cg_tree_process *grown = realloc(tree->members, (tree->count + 1) * sizeof *grown);
    if (!grown)
        return false;
    tree->members = grown;
    tree->members[tree->count++] = member;
    return true;
}

bool cg_add_to_process_tree(cg_process_tree *tree, int pid) {
    cg_tree_process process;
    return pid > 0 && read_running_process(pid, &process) && add_member(tree, process);
}

static void add_if_process(const char *path, void *everyone) {
    cg_add_to_process_tree(everyone, (int)strtol(cg_base_name(path), NULL, 10));
}

static bool is_among(const cg_process_tree *tree, cg_tree_process process) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].pid == process.pid && tree->members[i].start == process.start)
            return true;
    return false;
}

void cg_add_descendants(cg_process_tree *tree) {
    cg_process_tree everyone = {0};
    cg_list_folder("/proc", "", add_if_process, &everyone);
    for (size_t i = 0; i < tree->count; i++) {
        cg_tree_process parent = tree->members[i];
        size_t candidates = is_among(&everyone, parent) ? everyone.count : 0;
        for (size_t j = 0; j < candidates; j++)
            if (everyone.members[j].parent == parent.pid && !is_among(tree, everyone.members[j]))
                add_member(tree, everyone.members[j]);
    }
    free(everyone.members);
}

size_t cg_signal_process_tree(const cg_process_tree *tree, int signal) {
    size_t living = 0;
    for (size_t i = 0; i < tree->count; i++) {
        cg_tree_process now;
        if (read_running_process(tree->members[i].pid, &now) && now.start == tree->members[i].start)
            living += kill(now.pid, signal) == 0;
    }
    return living;
}
