#include "core/diagnose/architectures.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/base/buffer.h"

#define GENERAL_PURPOSE_ARCHS 3

/* Jetson modules, which frameworks do not count as members of their desktop family. */
static bool is_embedded(int number) {
    return number == 53 || number == 62 || number == 72 || number == 87 || number == 101 ||
           number == 110;
}

int cg_cuda_for_ptx(int ptx_version) {
    if (ptx_version < 70)
        return ptx_version >= 65 ? 10020 : ptx_version == 64 ? 10010 : 0;
    bool skipped_one = ptx_version >= 86 && ptx_version < 90; /* CUDA 12.6 kept PTX 8.5 */
    return (ptx_version / 10 + 4) * 1000 + (ptx_version % 10 + skipped_one) * 10;
}

static cg_support support_of(cg_arch arch, int gpu, int driver) {
    /* 10.1 was renamed 11.0. */
    int number = arch.number == 101 ? 110 : arch.number;
    gpu = gpu == 101 ? 110 : gpu;
    bool family_only = cg_kind_of(arch) == CG_SASS || arch.suffix == 'f';
    if (number > gpu || (arch.suffix == 'a' && number != gpu) ||
        (family_only && number / 10 != gpu / 10))
        return CG_DOES_NOT_RUN;
    if (arch.is_lto)
        return CG_NEEDS_LINKING;
    if (arch.is_ptx)
        return driver && cg_cuda_for_ptx(arch.ptx_version) > driver ? CG_NEEDS_NEWER_DRIVER
                                                                    : CG_RUNS;
    return number != gpu && (is_embedded(number) || is_embedded(gpu)) ? CG_MAY_RUN : CG_RUNS;
}

cg_support cg_support_of(const cg_arch_set *archs, int gpu, int driver) {
    cg_support best = CG_DOES_NOT_RUN;
    for (size_t i = 0; i < archs->count; i++) {
        cg_support support = support_of(archs->items[i], gpu, driver);
        best = support > best ? support : best;
    }
    return best;
}

static size_t count_general_archs(const cg_arch_set *archs) {
    size_t count = 0;
    for (size_t i = 0; i < archs->count; i++)
        count += cg_kind_of(archs->items[i]) == CG_SASS && !archs->items[i].suffix;
    return count;
}

cg_coverage cg_coverage_of(const cg_code *code, int gpu, int driver) {
    cg_coverage coverage = {0};
    size_t general = 0;
    size_t general_running = 0;
    size_t highest = 0;
    for (size_t i = 0; i < code->group_count; i++) {
        const struct cg_module_group *group = &code->groups[i];
        cg_support support = cg_support_of(&group->archs, gpu, driver);
        bool is_general = count_general_archs(&group->archs) >= GENERAL_PURPOSE_ARCHS;
        size_t running = support >= CG_MAY_RUN || support == CG_NEEDS_LINKING ? group->modules : 0;
        coverage.running += running;
        coverage.uncertain |= support == CG_MAY_RUN || support == CG_NEEDS_LINKING;
        coverage.needs_linking |= support == CG_NEEDS_LINKING;
        general += is_general ? group->modules : 0;
        general_running += is_general ? running : 0;
        size_t priority = group->modules + (is_general ? code->modules : 0);
        if (!running && priority > highest) {
            highest = priority;
            coverage.missing = &group->archs;
        }
    }
    coverage.fails = coverage.missing && (coverage.running == 0 || general_running * 2 < general);
    return coverage;
}

cg_short_text cg_arch_name(cg_arch arch) {
    static const char *const prefixes[] = {
        [CG_SASS] = "sm", [CG_LTO] = "lto", [CG_PTX] = "compute"};
    cg_short_text name;
    snprintf(name.text, sizeof name.text, "%s_%d%.1s", prefixes[cg_kind_of(arch)], arch.number,
             &arch.suffix);
    return name;
}

size_t cg_arch_names(cg_arena *arena, const cg_arch_set *archs, cg_code_kind kind,
                     const char *names[CG_MAX_ARCHS]) {
    size_t count = 0;
    for (size_t i = 0; i < archs->count; i++)
        if (cg_kind_of(archs->items[i]) == kind &&
            (names[count] = cg_arena_copy(arena, cg_arch_name(archs->items[i]).text)))
            count++;
    return count;
}

const char *cg_arch_list(cg_arena *arena, const cg_arch_set *archs) {
    cg_buffer list = {0};
    for (size_t i = 0; i < archs->count; i++)
        cg_buffer_printf(&list, "%s%s", i ? " " : "", cg_arch_name(archs->items[i]).text);
    const char *copy = cg_arena_copy(arena, list.data);
    cg_buffer_free(&list);
    return copy ? copy : "";
}

/* As of December 2026. Each entry is words that must all be in the name; the first match wins. */
static const struct {
    int capability;
    const char *names;
} cards[] = {
    {121, "gb10,dgx spark"},
    {120, "5090,5080,5070,5060,5050,rtx pro"},
    {110, "thor"},
    {103, "b300,gb300"},
    {100, "b100,b200,gb200"},
    {90, "h100,h200,h800,h20,gh200"},
    {89, "4090,4080,4070,4060,4050,l4,l20,l40,l40s,ada"},
    {87, "orin"},
    {86, "3090,3080,3070,3060,3050,2050,a2,a10,a10g,a16,a40,a400,a1000,a2000,a3000,a4000,a4500,"
         "a5000,a5500,a6000"},
    {80, "a100,a800,a30"},
    {75, "2080,2070,2060,1660,1650,1630,t4,t400,t600,t1000,t1200,t2000,titan rtx,quadro rtx"},
    {72, "xavier"},
    {70, "v100,v100s,gv100,titan v"},
    {62, "tx2"},
    {61, "1080,1070,1060,1050,1030,p4,p40,p1000,p2000,p4000,p5000,p6000,titan xp,titan pascal"},
    {60, "p100,gp100"},
    {53, "tx1,jetson nano"},
    {52, "980,970,gtx 960,gtx 950,m40,m60,gtx titan x"},
    {50, "750,960m,950m,940m,940mx"},
    {37, "k80"},
    {35, "k40,k20,780"},
};

/* Lower case, with a space around each word. "RTX3080Ti" becomes " rtx 3080 ti ". */
static void split_words(const char *text, char *words, size_t size) {
    size_t length = 0;
    words[length++] = ' ';
    for (; *text && length + 3 < size; text++) {
        words[length++] =
            (char)(isalnum((unsigned char)*text) ? tolower((unsigned char)*text) : ' ');
        words[length] = '\0';
        bool before_ti = isdigit((unsigned char)*text) && tolower((unsigned char)text[1]) == 't';
        if (before_ti || cg_ends_with(words, " rtx") || cg_ends_with(words, " gtx"))
            words[length++] = ' ';
    }
    snprintf(words + length, size - length, " ");
}

static bool has_words(const char *words, const char *wanted) {
    while (*wanted) {
        char word[32];
        int length = (int)strcspn(wanted, " ");
        snprintf(word, sizeof word, " %.*s ", length, wanted);
        if (!cg_contains(words, word))
            return false;
        wanted += length + (wanted[length] == ' ');
    }
    return true;
}

int cg_parse_capability(const char *text) {
    if (!text)
        return 0;
    text += cg_starts_with(text, "sm_")        ? 3
            : cg_starts_with(text, "sm")       ? 2
            : cg_starts_with(text, "compute_") ? 8
                                               : 0;
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 3)
        return 0;
    int number = (int)strtol(text, NULL, 10);
    text += digits;
    if (text[0] == '.' && isdigit((unsigned char)text[1])) {
        number = number * 10 + text[1] - '0';
        text += 2;
    }
    text += *text == 'a' || *text == 'f';
    return !*text && number >= 20 && number < 300 ? number : 0;
}

int cg_parse_gpu(const char *text) {
    if (cg_parse_capability(text))
        return cg_parse_capability(text);
    char words[128];
    split_words(text, words, sizeof words);
    for (size_t i = 0; i < CG_COUNT(cards); i++)
        if (cg_any_listed(has_words, words, cards[i].names))
            return cards[i].capability;
    return 0;
}

const char *cg_oldest_toolkit_for(int gpu) {
    static const struct {
        int gpu;
        const char *toolkit;
    } first[] = {{80, "11.0"},  {86, "11.1"},  {87, "11.4"},  {89, "11.8"},
                 {90, "11.8"},  {100, "12.8"}, {101, "12.8"}, {103, "12.9"},
                 {110, "13.0"}, {120, "12.8"}, {121, "12.9"}};
    for (size_t i = 0; i < CG_COUNT(first); i++)
        if (first[i].gpu == gpu)
            return first[i].toolkit;
    return NULL;
}

const char *cg_newest_toolkit_for(int gpu) {
    return gpu < 35 ? "10.2" : gpu < 50 ? "11.8" : gpu < 75 ? "12.9" : NULL;
}
