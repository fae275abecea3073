/* Device faults: assertions, and the other errors that destroy the CUDA context. */
#include <inttypes.h>

#include "core/diagnose/bad_pointers.h"
#include "core/diagnose/diagnose.h"
#include "core/diagnose/errors.h"
#include "core/pytorch/bad_values.h"

static const struct {
    cg_cause_id cause;
    const char *headline;
} headlines[] = {
    {CG_CAUSE_ASSERT_CLASS_INDEX, "a label is out of range for the number of classes"},
    {CG_CAUSE_ASSERT_INDEX_RANGE, "an index is out of range for its tensor"},
    {CG_CAUSE_ASSERT_PROBABILITY_RANGE, "binary cross entropy got a value outside 0 to 1"},
    {CG_CAUSE_ASSERT_PROBABILITY_INVALID, "the probabilities to sample from are not valid"},
};

static void describe_assertion(const cg_assertion *assertion, cg_finding *finding) {
    /* From a log, whose line is quoted whole, there is only the expression. */
    if (assertion->file[0]) {
        cg_add_detail(finding, "assert", "%s  (%s:%d, %" PRIu64 " thread%s)", assertion->expression,
                      cg_base_name(assertion->file), assertion->line, assertion->threads,
                      cg_plural(assertion->threads));
        cg_add_string(finding, "assertion_file", assertion->file);
        cg_add_number(finding, "assertion_line", assertion->line);
    }
    cg_add_string(finding, "assertion", assertion->expression);
    cg_add_count(finding, "threads", assertion->threads);
    if (finding->cause == CG_CAUSE_ASSERT_OTHER)
        cg_set_headline(finding, "an assertion failed in a kernel: %.100s", assertion->expression);
}

static void diagnose_assertion(const cg_facts *facts, cg_finding *finding) {
    finding->cause = cg_assertion_cause(&facts->assertion, facts->kernel);
    if (facts->cause_by_stack && !facts->assertion.expression[0])
        finding->cause = facts->cause_by_stack;
    if (facts->assertion.threads && facts->assertion.expression[0])
        describe_assertion(&facts->assertion, finding);
    else if (!facts->assertion.threads && finding->cause != CG_CAUSE_ASSERT_UNKNOWN)
        cg_add_note(
            finding,
            "The assertion's text was not seen. The cause is taken from the kernel's name.");
    for (size_t i = 0; i < CG_COUNT(headlines); i++)
        if (headlines[i].cause == finding->cause)
            finding->headline = headlines[i].headline;
    cg_explain_bad_value(facts, finding);
}

static void advise_contained_error(cg_finding *finding) {
    cg_add_fix(finding, "If the job has several ranks, see whether another rank died first: its "
                        "memory goes with it. Otherwise check the pointers into other GPUs.");
    cg_add_fix(finding, "To rule out the hardware, look for Xid lines:");
    cg_add_fix(finding, "  dmesg | grep Xid");
}

void cg_diagnose_fault(const cg_facts *facts, cg_finding *finding) {
    if (facts->code == CUDA_ERROR_ASSERT)
        diagnose_assertion(facts, finding);
    if (cg_is_memory_fault(facts->code) && !facts->is_copy)
        cg_diagnose_memory_fault(facts, finding);
    if (facts->code == CUDA_ERROR_CONTAINED)
        advise_contained_error(finding);
    if (facts->is_copy && finding->cause != CG_CAUSE_FAULT_HARDWARE) {
        cg_set_headline(finding, "%s used memory that the GPU could not reach", facts->api);
        cg_add_fix(finding, "The copy or fill ran after its call had returned. Keep both ends "
                            "allocated, mapped and writable until its stream has finished.");
    }
    if (!facts->from_log)
        cg_add_note(finding, "This process can no longer use the GPU. Restart it%s.",
                    facts->in_python ? " (in Jupyter, the kernel)" : "");
}
