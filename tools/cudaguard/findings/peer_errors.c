#include "findings/peer_errors.h"

#include <stdlib.h>

#include "findings/merge.h"

#define MAX_LINE_LENGTH 1000

typedef struct {
    cg_cause_id cause;
    const char *headline;
    const char *messages[8];
} symptom;

static const symptom symptoms[] = {
    {CG_CAUSE_DISTRIBUTED_TIMEOUT,
     "timed out waiting for another rank",
     {"collective operation timeout", "watchdog got stuck for",
      "operations have failed or timed out", "ms for recv operation to complete",
      "ms for send operation to complete"}},
    {CG_CAUSE_DISTRIBUTED_PEER_LOST,
     "lost the connection to another rank",
     {"Connection closed by peer", "Connection reset by peer", "Connection closed by remote peer",
      "remote process exited", "Connection was likely closed"}},
};

/* Any program may lose a connection. */
static const char *const libraries[] = {"gloo", "Gloo", "NCCL", "nccl", "c10d", "[rank", NULL};

/* PyTorch starts the lines of a traceback with "[rank3]:". */
static cg_process_id rank_in_prefix(const char *line) {
    const char *prefix = strstr(line, "[rank");
    size_t digits = prefix ? strspn(prefix + 5, "0123456789") : 0;
    if (digits == 0 || digits > 9)
        return (cg_process_id){0};
    return (cg_process_id){.rank = (int)strtol(prefix + 5, NULL, 10), .has_rank = true};
}

static void find_symptom(const char *output, const symptom *wanted, cg_findings *notes) {
    cg_finding *note = NULL;
    for (const char *rest = output; *rest; rest += *rest == '\n') {
        char line[MAX_LINE_LENGTH];
        size_t length = strcspn(rest, "\n");
        *(char *)mempcpy(line, rest, length < sizeof line ? length : sizeof line - 1) = '\0';
        rest += length;
        if (!cg_any(cg_contains, line, wanted->messages) || !cg_any(cg_contains, line, libraries))
            continue;
        if (!note && (note = cg_add_finding(notes))) {
            note->severity = CG_NOTE;
            note->cause = wanted->cause;
            note->headline = wanted->headline;
            cg_add_detail(note, "log", "%.200s", line);
        }
        if (note)
            cg_add_process(note, rank_in_prefix(line));
    }
}

void cg_find_peer_errors(const char *output, cg_findings *notes) {
    for (size_t i = 0; output && i < CG_COUNT(symptoms); i++)
        find_symptom(output, &symptoms[i], notes);
}
