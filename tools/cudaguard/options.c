#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/settings.h"
#include "core/diagnose/architectures.h"

static bool wants_help;

static void append(cg_option *options, size_t *count, cg_option option) {
    if (*count == CG_MAX_OPTIONS)
        abort(); /* the tables have outgrown the limit, which any use of the command shows */
    options[(*count)++] = option;
}

size_t cg_list_options(const cg_command *command, cg_option options[CG_MAX_OPTIONS]) {
    size_t count = 0;
    for (const cg_option *option = command->options; option->name; option++)
        append(options, &count, *option);
    for (const cg_setting *one = cg_setting_table; command->takes_settings && one->flag; one++)
        append(options, &count,
               (cg_option){one->flag, one->placeholder, one->help, .choices = one->choices});
    append(options, &count, (cg_option){"help", NULL, "show this help", .flag = &wants_help});
    return count;
}

static void print_help(const cg_command *command) {
    cg_option options[CG_MAX_OPTIONS];
    char labels[CG_MAX_OPTIONS][64];
    size_t count = cg_list_options(command, options);
    int width = 0;
    for (size_t i = 0; i < count; i++) {
        const char *placeholder = options[i].placeholder;
        int length = snprintf(labels[i], sizeof labels[i], "--%s%s%s", options[i].name,
                              placeholder ? " " : "", placeholder ? placeholder : "");
        width = length > width ? length : width;
    }
    printf("Usage: %s\n\n%s\n\n", command->usage, command->description);
    for (size_t i = 0; i < count; i++)
        printf("  %-*s  %s\n", width, labels[i], options[i].help);
    if (command->footer)
        printf("\n%s\n", command->footer);
}

static bool set_setting(const char *flag, const char *value) {
    static cg_settings unused;
    const cg_setting *setting = cg_setting_table;
    while (!cg_equal(setting->flag, flag))
        setting++;
    if (setting->parse(value, &unused))
        return setenv(setting->variable, value, 1) == 0;
    cg_print_error("--%s %s: it must be %s", flag, value, setting->accepted);
    return false;
}

static bool set_option(const cg_option *option, const char *value) {
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = value;
    else if (option->parse)
        return option->parse(value);
    else
        return value && set_setting(option->name, value);
    return true;
}

/* getopt_long accepts abbreviations, but a script that used one would break when a later option
 * made it ambiguous. */
static bool is_full_name(const char *word, const char *name) {
    word += strspn(word, "-");
    return cg_starts_with(word, name) && strcspn(word, "=") == strlen(name);
}

/* Reads the option at argv[optind], with its value. Prints why if it returns false. */
static bool read_option(const cg_command *command, int argc, char **argv) {
    enum { FIRST_CODE = 256 }; /* above the characters that getopt_long returns */
    cg_option options[CG_MAX_OPTIONS];
    struct option table[CG_MAX_OPTIONS + 1] = {0};
    size_t count = cg_list_options(command, options);
    for (size_t i = 0; i < count; i++)
        table[i] = (struct option){options[i].name,
                                   options[i].placeholder ? required_argument : no_argument, NULL,
                                   FIRST_CODE + (int)i};
    const char *word = argv[optind];
    /* `run` takes its options with any number of dashes. */
    bool any_dashes = command->operands == CG_JOB;
    while (any_dashes && cg_starts_with(argv[optind], "---") && argv[optind][3])
        argv[optind]++;
    int code = (any_dashes ? getopt_long_only : getopt_long)(argc, argv, "+:", table, NULL);
    int index = (code == ':' || code == '?' ? optopt : code) - FIRST_CODE;
    if (index < 0 || !is_full_name(word, options[index].name))
        cg_print_error("%s has no option %s. See cudaguard %s --help.", command->name, word,
                       command->name);
    else if (code == '?')
        cg_print_error("--%s takes no value", options[index].name);
    else if (code == ':' || (optarg && !*optarg))
        cg_print_error("--%s needs a value", options[index].name);
    else
        return set_option(&options[index], optarg);
    return false;
}

static bool is_option_of(const cg_command *command, const char *word) {
    for (const cg_option *option = command->options; option->name; option++)
        if (is_full_name(word, option->name))
            return true;
    return cg_is_help(word);
}

static bool is_operand(const cg_command *command, const char *word) {
    if (word[0] != '-')
        return true;
    if (!word[1])
        return command->operands != CG_JOB;
    /* A log's name may start with a dash. */
    return command->operands == CG_ONE_LOG_OR_CAUSE && !is_option_of(command, word) &&
           access(word, F_OK) == 0;
}

/* Moves the operands to the front of argv, and ends them with NULL. */
static bool read_arguments(const cg_command *command, int argc, char **argv) {
    bool is_job = command->operands == CG_JOB;
    int limit =
        is_job || command->operands == CG_PATHS ? argc : command->operands != CG_NO_OPERANDS;
    int count = 0;
    for (bool options_ended = false; optind < argc;) {
        char *word = argv[optind];
        if (options_ended || is_operand(command, word)) {
            if (count == limit) {
                cg_print_error("%s does not take %s. See cudaguard %s --help.", command->name, word,
                               command->name);
                return false;
            }
            argv[count++] = argv[optind++];
            options_ended |= is_job;
        } else if (cg_equal(word, "--")) {
            options_ended = true;
            optind++;
        } else if (cg_equal(word, "-h") || (is_job && cg_equal(word, "--h"))) {
            wants_help = true;
            optind++;
        } else if (!read_option(command, argc, argv)) {
            return false;
        }
        if (wants_help && !is_job)
            break;
    }
    argv[count] = NULL;
    return true;
}

int cg_run_command(const cg_command *command, int argc, char **argv) {
    /* People add --help to a command line that was refused. After a job, it is the job's. */
    wants_help = command->operands != CG_JOB && cg_is_help(argv[argc - 1]);
    if (!wants_help && !read_arguments(command, argc, argv))
        return command->usage_status;
    if (!wants_help)
        return command->run(argv);
    print_help(command);
    return 0;
}

bool cg_read_gpu_option(const char *value, int *capability, const char **name) {
    *capability = cg_parse_gpu(value);
    *name = cg_parse_capability(value) ? "" : value;
    if (!*capability)
        cg_print_error("--gpu %s: it must be sm_86, 8.6 or a known card's name. To see yours: "
                       "nvidia-smi --query-gpu=compute_cap --format=csv",
                       value);
    return *capability != 0;
}
