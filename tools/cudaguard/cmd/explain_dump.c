#include "cmd/explain_dump.h"

#include <errno.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/output.h"
#include "dumps/dump_finding.h"

bool cg_is_dump_file(int descriptor) {
    unsigned char header[CG_DUMP_MAGIC_SIZE];
    return pread(descriptor, header, sizeof header, 0) == sizeof header &&
           cg_is_dump((cg_bytes){header, sizeof header});
}

int cg_explain_dump_file(const char *name, int descriptor, bool as_json) {
    cg_bytes bytes = {0};
    cg_dump dump = {0};
    cg_findings findings = {0};
    const char *problem =
        cg_map_descriptor(descriptor, &bytes) ? cg_read_dump(bytes, &dump) : strerror(errno);
    cg_finding *finding = dump.exception ? cg_add_finding(&findings) : NULL;
    if (finding)
        cg_explain_dump(&dump, name, NULL, finding);
    else if (dump.exception)
        problem = strerror(ENOMEM);
    cg_unmap_file(&bytes);
    if (problem) {
        cg_print_error("%s: this GPU core dump cannot be read: %s", name, problem);
        return CG_EXIT_COULD_NOT_WORK;
    }
    cg_buffer out = {0};
    if (as_json)
        cg_put_findings_json(&out, &findings, json_object());
    else if (finding)
        cg_write_findings(&out, &findings, false);
    else
        cg_buffer_puts(&out, "This GPU core dump records no exception. It was taken on request, or "
                             "the failing\nthread had exited, which drivers before 555 do not "
                             "record.\n");
    bool printed = cg_print_buffer(&out);
    cg_free_findings(&findings);
    return cg_exit_status(finding != NULL, printed);
}
