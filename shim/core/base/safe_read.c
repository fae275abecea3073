#include "core/base/safe_read.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

/* write() fails with EFAULT if its source is not readable, and a small write to an empty pipe
 * cannot block. */
static bool read_through_pipe(const char *address, char *out, size_t size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    while (size > 0) {
        size_t part = size < PIPE_BUF ? size : PIPE_BUF;
        if (write(ends[1], address, part) != (ssize_t)part ||
            read(ends[0], out, part) != (ssize_t)part)
            break;
        address += part;
        out += part;
        size -= part;
    }
    close(ends[0]);
    close(ends[1]);
    return size == 0;
}

bool cg_safe_read(const void *address, void *out, size_t size) {
    /* A seccomp filter may kill the process for calling process_vm_readv. */
    if (prctl(PR_GET_SECCOMP) <= 0) {
        struct iovec to = {out, size};
        struct iovec from = {(void *)address, size};
        ssize_t copied = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
        if (copied >= 0 || errno == EFAULT)
            return copied == (ssize_t)size;
    }
    return read_through_pipe(address, out, size);
}
