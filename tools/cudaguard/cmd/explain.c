/* cudaguard explain: the root cause in a log or a GPU core dump, or the catalogue's entry for a
 * cause. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/explain_cause.h"
#include "cmd/explain_dump.h"
#include "cmd/explain_log.h"
#include "cmd/output.h"
#include "core/base/files.h"

static struct {
    bool json, list;
} chosen;

static const cg_option options[] = {
    {"list", NULL, "describe every cause", .flag = &chosen.list},
    {"json", NULL, "print JSON", .flag = &chosen.json},
    {0},
};

static int explain_file(const char *name, int descriptor) {
    return cg_is_dump_file(descriptor) ? cg_explain_dump_file(name, descriptor, chosen.json)
                                       : cg_explain_log(name, descriptor, chosen.json);
}

static int explain(char **operands) {
    const char *subject = operands[0];
    struct stat status;
    if (chosen.list && subject) {
        cg_print_error("explain --list takes no log or cause. See cudaguard explain --help.");
        return CG_EXIT_COULD_NOT_WORK;
    }
    if (chosen.list)
        return cg_explain_all_causes(chosen.json);
    if (!subject && isatty(STDIN_FILENO)) {
        cg_print_error("explain needs a log or a cause. See cudaguard explain --help.");
        return CG_EXIT_COULD_NOT_WORK;
    }
    if (!subject || cg_equal(subject, "-"))
        return explain_file("standard input", STDIN_FILENO);
    bool exists = stat(subject, &status) == 0;
    if ((!exists || S_ISDIR(status.st_mode)) && cg_is_explained_name(subject))
        return cg_explain_name(subject, chosen.json);
    int descriptor = exists && S_ISDIR(status.st_mode) ? -1 : open(subject, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return explain_file(subject, descriptor);
    if (!exists && errno == ENOENT)
        return cg_explain_name(subject, chosen.json);
    if (exists && S_ISDIR(status.st_mode))
        cg_print_error("%s is a folder. Name one log in it.", subject);
    else
        cg_print_error("%s: %m", subject);
    return CG_EXIT_COULD_NOT_WORK;
}

const cg_command cg_command_explain = {
    .name = "explain",
    .summary = "name the root cause in a log, or describe a cause",
    .usage = "cudaguard explain [--json] [LOG | DUMP | - | CAUSE | ERROR | --list]",
    .description =
        "Names the root cause in a log, a JUnit report or a saved notebook. The file may\n"
        "be compressed, or in a tar or zip file. With - or nothing, reads standard input.\n"
        "\n"
        "Given a GPU core dump, names the kernel, the thread and the line inside it.\n"
        "\n"
        "Given a cause, such as assert.class-index, says what it means, how to confirm\n"
        "it and how to fix it. Given a CUDA error's number or name, such as 710 or\n"
        "cudaErrorAssert, describes that error.",
    .footer = "Exits 1 if the file shows an error, or else 2 if it is empty or unreadable.",
    .options = options,
    .operands = CG_ONE_LOG_OR_CAUSE,
    .usage_status = CG_EXIT_COULD_NOT_WORK,
    .run = explain,
};
