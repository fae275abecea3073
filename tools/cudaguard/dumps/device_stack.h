/* Names the code in which a dump's fault happened, from the cubins in the dump. */
#pragma once

#include "core/report/finding.h"
#include "dumps/dump_file.h"

/* Every string is in the arena. */
typedef struct {
    const char *kernel;      /* demangled, or NULL */
    cg_stack stack;          /* with a frame for each inlined call */
    cg_frame site;           /* the innermost frame that is not the toolkit's own */
    bool address_is_unknown; /* it is in no cubin, so the stack starts at a caller */
    bool lines_are_corrupt;
    bool source_has_changed; /* so the site has no text */
} cg_device_stack;

cg_device_stack cg_read_device_stack(cg_arena *arena, const cg_dump *dump);
