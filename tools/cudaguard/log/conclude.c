#include "log/conclude.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/diagnose/diagnose.h"
#include "core/diagnose/errors.h"
#include "core/diagnose/libraries.h"
#include "core/pytorch/allocator_message.h"
#include "log/figures.h"

#define MAX_QUOTES 3

/* A hit that may become a finding. */
typedef struct {
    const cg_hit *hit;
    int code;
    cg_cause_id cause;
    cg_weight weight;
    bool is_taken; /* into a finding, or dropped */
} candidate;

typedef struct {
    candidate items[CG_MAX_HITS];
    size_t count;
} candidate_list;

static bool is_followed_by_message(const cg_hits *hits, const cg_hit *number) {
    for (const cg_hit *other = hits->hits; other < hits->hits + hits->count; other++)
        if (!cg_captured(other, "code") && other->rule->weight < CG_HARMLESS &&
            other->offset > number->offset && other->offset - number->offset < 200)
            return true;
    return false;
}

/* A harmless message may itself hold an error's name. */
static bool is_inside_harmless(const cg_hits *hits, const cg_hit *hit) {
    for (const cg_hit *other = hits->hits; other < hits->hits + hits->count; other++)
        if (other->rule->weight == CG_HARMLESS && other->count >= hit->count &&
            other->offset < hit->offset &&
            hit->offset - other->offset < strlen(other->rule->text) + 20 &&
            hit->rule->code == CUDA_ERROR_OUT_OF_MEMORY)
            return true;
    return false;
}

static candidate candidate_from(const cg_hits *hits, const cg_hit *hit) {
    const cg_rule *rule = hit->rule;
    candidate one = {hit, rule->code, rule->cause, rule->weight};
    if (cg_captured(hit, "code")) {
        one.code = cg_current_error_number((int)strtol(cg_captured(hit, "code"), NULL, 10));
        one.weight = cg_error_of(one.code)->cause == CG_CAUSE_API_OTHER ? CG_SYMPTOM : one.weight;
        one.is_taken = !cg_error_name(one.code, false) || !cg_is_always_failure(one.code) ||
                       is_followed_by_message(hits, hit);
    }
    one.cause = one.cause ? one.cause : cg_error_of(one.code)->cause;
    if (cg_captured(hit, "expression")) {
        cg_assertion assertion = cg_assertion_in(hit);
        one.cause = cg_assertion_cause(&assertion, NULL);
    }
    if (cg_is_false_alarm(hit))
        one.weight = CG_HARMLESS;
    one.is_taken |= is_inside_harmless(hits, hit);
    return one;
}

static int root_cause_first(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (a->weight != b->weight)
        return (int)a->weight - (int)b->weight;
    return (a->hit->offset > b->hit->offset) - (a->hit->offset < b->hit->offset);
}

static bool is_same_failure(const candidate *a, const candidate *b) {
    if ((a->weight == CG_HARMLESS) != (b->weight == CG_HARMLESS))
        return false;
    if (a->weight == CG_HARMLESS)
        return cg_equal(a->hit->rule->headline, b->hit->rule->headline);
    bool both_images = a->code && b->code && cg_error_of(a->code)->kind == CG_KIND_IMAGE &&
                       cg_error_of(b->code)->kind == CG_KIND_IMAGE;
    bool same_assertion =
        cg_family_of(a->cause) == CG_FAMILY_ASSERT && b->cause == CG_CAUSE_ASSERT_UNKNOWN;
    return a->cause == b->cause || both_images || same_assertion;
}

static void quote(const candidate *const *group, size_t count, cg_finding *finding) {
    cg_arena *arena = &finding->arena;
    cg_datum *lines = cg_add_evidence(finding, "lines", CG_EMPTY_LIST);
    uint64_t last_line = 0;
    size_t quotes = 0;
    for (size_t i = 0; i < count && quotes < MAX_QUOTES; i++) {
        const cg_hit *hit = group[i]->hit;
        if (hit->line == last_line || !hit->quote ||
            (group[i]->weight == CG_CLUE && !cg_captured(hit, "library")))
            continue;
        last_line = hit->line;
        char repeats[40] = "";
        if (hit->count > 1)
            snprintf(repeats, sizeof repeats, "  (%" PRIu64 " times)", hit->count);
        cg_add_detail(finding, "log", "line %" PRIu64 ": %s%s", hit->line, hit->quote, repeats);
        cg_datum *entry = cg_append_datum(arena, lines, NULL, CG_EMPTY_OBJECT);
        cg_append_datum(arena, entry, "line", cg_unsigned(hit->line));
        cg_append_datum(arena, entry, "count", cg_unsigned(hit->count));
        cg_append_datum(arena, entry, "text", cg_string(hit->quote));
        quotes++;
    }
}

/* A log has the same facts as a live failure, as far as it states them. */
static void diagnose_code(const candidate *const *group, size_t count, cg_finding *finding) {
    cg_facts facts = {.code = group[0]->code,
                      .at_start = cg_family_of(group[0]->cause) != CG_FAMILY_IMAGE,
                      .from_log = true};
    for (size_t i = 0; i < count; i++) {
        if (group[i]->code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
            facts.code = group[i]->code;
        cg_read_figures(group[i]->hit, &facts);
    }
    facts.forked = facts.code == CUDA_ERROR_NOT_INITIALIZED; /* nearly always the reason */
    cg_diagnose(&facts, finding);
    if (facts.forked)
        cg_add_note(finding,
                    "The log does not prove a fork, but that is the usual reason for this error.");
    for (size_t i = 0; i < count && facts.code == CUDA_ERROR_OUT_OF_MEMORY; i++)
        if (cg_apply_normalized_message(group[i]->hit->following, finding))
            break;
    for (size_t i = 0; i < count && finding->cause == CG_CAUSE_IMAGE_MISSING; i++)
        finding->cause = group[i]->hit->rule->cause ? group[i]->hit->rule->cause : finding->cause;
}

static void diagnose_message(const candidate *const *group, size_t count, cg_finding *finding) {
    const cg_hit *first = group[0]->hit;
    finding->cause = group[0]->cause;
    finding->headline =
        first->rule->headline ? first->rule->headline : "a call of a CUDA library failed";
    cg_add_string(finding, "component", first->rule->component);
    const char *library = NULL;
    for (size_t i = count; i-- > 0;) {
        library =
            cg_captured(group[i]->hit, "library") ? cg_captured(group[i]->hit, "library") : library;
        if (group[i]->weight == CG_CLUE || i == 0)
            cg_add_captured_evidence(group[i]->hit, finding);
    }
    if (library)
        cg_describe_missing_library(library, finding);
    if (finding->cause == CG_CAUSE_BUILD_ARCH_UNKNOWN)
        cg_advise_arch_variable(cg_captured(first, "variable"), 0, finding);
    else
        cg_add_usual_fix(finding);
}

static void build_finding(candidate_list *all, candidate *first, cg_finding *finding) {
    const candidate *group[CG_MAX_HITS];
    size_t count = 0;
    group[count++] = first;
    for (candidate *other = first + 1; other < all->items + all->count; other++) {
        if (!other->is_taken && is_same_failure(first, other)) {
            other->is_taken = true;
            group[count++] = other;
        }
    }
    quote(group, count, finding);
    if (first->weight == CG_HARMLESS) {
        finding->severity = CG_NOTE;
        finding->cause = first->cause;
        cg_set_headline(finding, "harmless: %s",
                        first->hit->rule->headline
                            ? first->hit->rule->headline
                            : "the build does have code that this GPU can run");
        return;
    }
    if (first->code)
        diagnose_code(group, count, finding);
    else
        diagnose_message(group, count, finding);
    finding->has_rank = first->hit->rank >= 0;
    finding->rank = first->hit->rank;
    if (cg_is_sticky(first->code) || finding->cause == CG_CAUSE_LIBRARY_FAILURE) {
        finding->certainty = CG_NOTICED;
        cg_add_note(
            finding,
            "GPU work runs late, so the traceback's line is probably innocent, unless launches "
            "were made synchronous. To get the true one: cudaguard run COMMAND");
    }
}

void cg_conclude(const cg_hits *hits, cg_findings *findings) {
    candidate_list all = {0};
    for (; all.count < hits->count; all.count++)
        all.items[all.count] = candidate_from(hits, &hits->hits[all.count]);
    qsort(all.items, all.count, sizeof *all.items, root_cause_first);

    cg_finding *root = NULL;
    uint64_t first_effect = 0;
    for (candidate *one = all.items; one < all.items + all.count; one++) {
        if (one->is_taken || one->weight == CG_CLUE)
            continue;
        /* After a fault, every later CUDA call fails too. */
        bool is_effect = root && one->weight < CG_HARMLESS &&
                         (one->weight > CG_SPECIFIC || cg_is_sticky(root->error_code));
        if (is_effect) {
            first_effect = first_effect ? first_effect : one->hit->line;
            continue;
        }
        cg_finding *finding = cg_add_finding(findings);
        if (!finding)
            return;
        build_finding(&all, one, finding);
        root = root || finding->severity == CG_NOTE ? root : finding;
    }
    if (first_effect)
        cg_add_note(root,
                    "The log's other errors, such as that on line %" PRIu64
                    ", probably follow from this one.",
                    first_effect);
}

void cg_explain_text(const char *text, cg_findings *findings) {
    cg_hits *hits = text ? calloc(1, sizeof *hits) : NULL;
    if (!hits)
        return;
    if (cg_scan_text(text, strlen(text), hits))
        cg_conclude(hits, findings);
    cg_arena_free(&hits->arena);
    free(hits);
}
