#include "cmd/completion.h"

#include <stdio.h>

#include "core/diagnose/causes.h"

static const cg_option *find_option(const cg_option *options, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (cg_starts_with(word, "--") && cg_equal(word + 2, options[i].name))
            return &options[i];
    return NULL;
}

static void offer_values(const cg_option *option) {
    puts("nothing");
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        puts(*choice);
}

static void offer_operands(cg_operands operands, const char *typed) {
    bool offers_causes = operands == CG_ONE_LOG_OR_CAUSE && *typed;
    puts(offers_causes ? "files" : operands == CG_ONE_PID ? "pids" : "nothing");
    for (const cg_cause *cause = cg_causes; offers_causes && cause->id; cause++)
        puts(cause->id);
}

/* words[0] is the command's name, and words[last] is being typed. */
static void complete_arguments(const cg_command *command, char **words, size_t last) {
    cg_option options[CG_MAX_OPTIONS];
    size_t count = cg_list_options(command, options);
    bool options_ended = false;
    for (size_t i = 1; i <= last; i++) {
        bool is_option = !options_ended && words[i][0] == '-';
        const cg_option *option = is_option ? find_option(options, count, words[i]) : NULL;
        if (!is_option && command->operands == CG_JOB) {
            printf("job %zu\n", i + 1);
            return;
        }
        if (i < last && option && option->placeholder) {
            i += cg_equal(words[i + 1], "=") ? 2 : 1; /* bash makes three words of --mode=sync */
            if (i >= last) {
                offer_values(option);
                return;
            }
        } else if (i < last) {
            options_ended |= cg_equal(words[i], "--");
        } else if (is_option) {
            puts("nothing");
            for (size_t j = 0; j < count; j++)
                printf("--%s\n", options[j].name);
        } else {
            offer_operands(command->operands, words[i]);
        }
    }
}

void cg_print_completions(const cg_command *const *commands, char **words) {
    size_t count = 0;
    while (words[count])
        count++;
    if (count <= 1)
        puts("nothing\n--help\n--version");
    for (; *commands; commands++) {
        if (count <= 1)
            puts((*commands)->name);
        else if (cg_equal(words[0], (*commands)->name))
            complete_arguments(*commands, words, count - 1);
    }
}
