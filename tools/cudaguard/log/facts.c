#include "log/facts.h"

#include <stdlib.h>

#include "core/diagnose/architectures.h"

cg_assertion cg_assertion_in(const cg_hit *hit) {
    cg_assertion assertion = {0};
    const char *expression = cg_captured(hit, "expression");
    if (expression) {
        snprintf(assertion.expression, sizeof assertion.expression, "%s", expression);
        assertion.threads = hit->count;
    }
    return assertion;
}

static int capability_at(const cg_hit *hit, const char *name) {
    char text[16];
    cg_normalize_text(cg_captured(hit, name) ? cg_captured(hit, name) : "", text, sizeof text);
    return cg_parse_capability(text);
}

/* The list, or else the ends of the range, that the message says were built. */
static cg_arch_set archs_in(const cg_hit *hit) {
    cg_arch_set archs = {0};
    char list[1024];
    cg_normalize_text(cg_captured(hit, "archs") ? cg_captured(hit, "archs") : "", list,
                      sizeof list);
    for (char *at = list; (at = strchr(at, '_')) && archs.count < CG_MAX_ARCHS;) {
        cg_arch *arch = &archs.items[archs.count++];
        arch->is_ptx = at > list && at[-1] == 'e';
        /* A prefix that was not recognised may have run into the last number. */
        long number = strtol(at + 1, &at, 10);
        arch->number = (uint16_t)(number > 199 ? number / 10 : number);
        arch->suffix = (char)(*at == 'a' || *at == 'f' ? *at : 0);
    }
    const char *ends[] = {"minimum", "maximum"};
    for (size_t i = 0; i < CG_COUNT(ends) && archs.count < CG_MAX_ARCHS; i++)
        if (capability_at(hit, ends[i]))
            archs.items[archs.count++].number = (uint16_t)capability_at(hit, ends[i]);
    return archs;
}

bool cg_is_false_alarm(const cg_hit *hit) {
    cg_arch_set archs = archs_in(hit);
    return cg_captured(hit, "archs") &&
           cg_support_of(&archs, capability_at(hit, "capability"), 0) == CG_RUNS;
}

void cg_read_facts(const cg_hit *hit, cg_facts *facts) {
    if (facts->assertion.threads == 0)
        facts->assertion = cg_assertion_in(hit);
    int capability = capability_at(hit, "capability");
    if (!capability || facts->binary.archs.count)
        return;
    facts->gpu.major = capability / 10;
    facts->gpu.minor = capability % 10;
    if (cg_captured(hit, "gpu"))
        snprintf(facts->gpu.name, sizeof facts->gpu.name, "%s", cg_captured(hit, "gpu"));
    facts->binary.archs = archs_in(hit);
    if (cg_contains(hit->following, "pytorch"))
        facts->binary.package.name = "torch";
}

void cg_add_captured_evidence(const cg_hit *hit, cg_finding *finding) {
    static const char *const shown[] = {"architecture", "found", "needs",   "symbol", "xid",
                                        "value",        "limit", "address", "status", "header"};
    for (size_t i = 0; i < CG_COUNT(shown); i++) {
        const char *text = cg_captured(hit, shown[i]);
        if (text && (cg_equal(shown[i], "value") || cg_equal(shown[i], "limit")))
            cg_add_number(finding, shown[i], strtoll(text, NULL, 10));
        else
            cg_add_string(finding, shown[i], text);
    }
    if (cg_captured(hit, "found") && cg_captured(hit, "needs"))
        cg_add_detail(finding, "version", "%s was found, and %s is needed",
                      cg_captured(hit, "found"), cg_captured(hit, "needs"));
    /* The capture ends in ".../site", before the rule's text. */
    if (cg_captured(hit, "packages"))
        cg_add_string(finding, "file",
                      cg_arena_printf(&finding->arena, "%s-packages/tensorflow/__init__.py",
                                      cg_captured(hit, "packages")));
}
