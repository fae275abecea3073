/* Device faults: assertions, and the other errors that cost the process its context. */
#include <inttypes.h>

#include "diagnose/diagnose.h"

static const struct {
    const char *cause, *headline, *fix;
} advice[] = {
    {"assert.class-index", "a label is out of range for the number of classes",
     "Labels must lie from 0 to the number of classes minus 1, or equal ignore_index. Compare "
     "labels.min() and labels.max() with the size of the model's output."},
    {"assert.index-range", "an index is out of range for its tensor",
     "Compare the smallest and largest index with the size of the indexed dimension. For an "
     "embedding, that is num_embeddings."},
    {"assert.probability-range", "binary cross entropy got a value outside 0 to 1",
     "Inputs and targets must lie from 0 to 1, and not be NaN. For raw scores, use "
     "binary_cross_entropy_with_logits."},
    {"assert.probability-invalid", "the probabilities to sample from are not valid",
     "They hold inf, NaN or a negative number, or sum to zero. Check the logits for NaN, and that "
     "the temperature is above 0. Half precision overflows easily: try bfloat16 or float32."},
    {"assert.other", NULL,
     "The kernel's input breaks the condition above. Check what this line passes to it."},
    {"assert.unknown", NULL,
     "Look for the driver's \"Assertion ... failed\" lines in the job's standard error."},
    {"fault.illegal-address", NULL,
     "Look for an index past the end of an array, a host pointer, or memory that was freed or is "
     "on another GPU. compute-sanitizer shows the line inside the kernel."},
    {"fault.misaligned-address", NULL,
     "A pointer must be a multiple of the size of what it points to. Look for a cast to a wider "
     "type, such as float4, at an offset. compute-sanitizer shows the line inside the kernel."},
    {"fault.illegal-instruction", NULL,
     "Look for a trap, a corrupted stack, or code built for another GPU."},
    {"fault.launch-failure", NULL,
     "Look for a trap, or a bad address in shared or local memory. compute-sanitizer shows the "
     "line inside the kernel."},
    {"fault.timeout", NULL,
     "Split the work into shorter kernels, or use a GPU that drives no display."},
    {"fault.hardware", NULL,
     "This is a hardware fault, not a mistake in the program. Look for Xid lines in dmesg, and "
     "tell whoever runs the machine."},
    {"fault.other", NULL, "compute-sanitizer can show what the kernel did."},
};

static void describe_assertion(const cg_assertion *assertion, cg_finding *finding) {
    cg_add_detail(finding, "assert", "%s  (%s:%d, %" PRIu64 " thread%s)", assertion->expression,
                  cg_base_name(assertion->file), assertion->line, assertion->threads,
                  cg_plural(assertion->threads));
    cg_add_string(finding, "assertion", assertion->expression);
    cg_add_string(finding, "assertion_file", assertion->file);
    cg_add_number(finding, "assertion_line", assertion->line);
    cg_add_count(finding, "threads", assertion->threads);
    if (cg_equal(finding->cause, "assert.other"))
        cg_set_headline(finding, "an assertion failed in a kernel: %.100s", assertion->expression);
}

void cg_diagnose_fault(const cg_facts *facts, cg_finding *finding) {
    if (facts->code == CG_ERROR_ASSERT) {
        finding->cause = cg_assertion_cause(&facts->assertion, facts->kernel);
        if (facts->assertion.threads)
            describe_assertion(&facts->assertion, finding);
        else if (!cg_equal(finding->cause, "assert.unknown"))
            cg_add_note(finding, "The assertion's text was not seen. The cause is taken from the "
                                 "kernel's name.");
    }
    for (size_t i = 0; i < CG_COUNT(advice); i++) {
        if (!cg_equal(advice[i].cause, finding->cause))
            continue;
        if (advice[i].headline)
            finding->headline = advice[i].headline;
        cg_add_fix(finding, "%s", advice[i].fix);
    }
    cg_add_note(finding, "This process can no longer use the GPU. Restart it%s.",
                facts->in_python ? " (in Jupyter, the kernel)" : "");
}
