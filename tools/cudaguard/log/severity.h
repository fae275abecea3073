/* Judges a single line by its form alone, with no rule: how serious it is, and whether it is about
 * the GPU. */
#pragma once

#include "log/window.h"

typedef enum {
    CG_LINE_ORDINARY,
    CG_LINE_WARNING,
    CG_LINE_LACK,      /* with no level, it says that something is absent */
    CG_LINE_COMPLAINT, /* with no level, it says that something failed */
    CG_LINE_ERROR,     /* logged as an error, which a program may survive */
    CG_LINE_EXCEPTION, /* or a fatal error */
} cg_line_severity;

cg_line_severity cg_severity_of(const cg_line *line);

/* Whether the line is marked as a warning, before any mark of an error. */
bool cg_is_warning(const cg_line *line);

/* A GPU's name in a path, an option or a host's name does not count. */
bool cg_mentions_gpu(const cg_line *line);

/* Whether it starts a frame of a traceback, as Python or a notebook prints it. */
bool cg_is_frame(const cg_line *line);

/* Whether that frame is in a package that does nothing but GPU work. */
bool cg_is_gpu_frame(const cg_line *line);

/* Whether this line of source code calls CUDA, or asserts that it is there. */
bool cg_is_gpu_call(const cg_line *line);

/* Whether it names the file of the driver or of a CUDA library, as a frame of a native stack does.
 */
bool cg_names_gpu_binary(const cg_line *line);

/* Whether it reports that the process died of a signal, such as a segmentation fault. */
bool cg_is_crash(const cg_line *line);

/* Whether it is an exception of a general type, such as RuntimeError. */
bool cg_is_vague_error(const cg_line *line);

/* Whether the error is of a kind that the GPU does not cause, such as a missing file. */
bool cg_is_host_error(const cg_line *line);

/* Whether it only reports that another process has failed. */
bool cg_is_launcher_error(const cg_line *line);
