/* What `doctor` finds out: facts as JSON, and findings. */
#pragma once

#include <jansson.h>

#include "findings/list.h"
#include "machine/driver.h"
#include "machine/libraries.h"

typedef struct {
    const char *python; /* as the user gave it, or NULL to look for one */
    int target;         /* the capability given with --gpu, or 0 */
    const char *target_name;
    uint64_t limit; /* for each probe, in nanoseconds */

    json_t *facts;
    cg_findings findings;
    cg_machine_driver driver;
    cg_libraries libraries;
} cg_checks;

/* The GPU that code is checked against, or 0. */
static inline int cg_checked_capability(const cg_checks *checks) {
    return checks->target ? checks->target : cg_first_capability(&checks->driver);
}

/* Adds a finding with the catalogue's fix. Returns NULL if memory has run out. */
cg_finding *cg_add_check_finding(cg_checks *checks, cg_severity severity, cg_cause_id cause);

/* Invalid UTF-8 is replaced. NULL and "" set nothing. */
void cg_set_text(json_t *object, const char *key, const char *text);

void cg_check_machine(cg_checks *checks);

void cg_check_limits(cg_checks *checks);

/* Checks for the compiler and the headers that Triton needs, if it is installed. */
void cg_check_triton(cg_checks *checks, const json_t *python);

/* Returns false if the Python that the user named does not run. */
bool cg_check_python(cg_checks *checks);

/* Checks the binaries in the Python environment's folders. */
void cg_check_packages(cg_checks *checks, const json_t *python);

/* The environment's version of TensorFlow, under either name, or NULL. */
const char *cg_tensorflow_version(const json_t *python);

void cg_write_facts(cg_buffer *out, const json_t *facts);
