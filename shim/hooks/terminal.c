/* Under `cudaguard run`, a job's output is a pty, and the keyboard is on the terminal behind it.
 * curses sets modes through standard output, and bash does job control through standard error, so
 * these hooks send such calls to the terminal. A call on any other descriptor passes unchanged. */
#include "core/base/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include "hooks/libc.h"

CG_DEFINE_NEXT(tcgetattr, __typeof__(tcgetattr))
CG_DEFINE_NEXT(tcsetattr, __typeof__(tcsetattr))
CG_DEFINE_NEXT(tcflush, __typeof__(tcflush))
CG_DEFINE_NEXT(tcgetpgrp, __typeof__(tcgetpgrp))
CG_DEFINE_NEXT(tcsetpgrp, __typeof__(tcsetpgrp))

__attribute__((constructor)) static void start(void) {
    int saved_errno = errno;
    cg_read_terminal_variables();
    errno = saved_errno;
}

/* Returns a new descriptor for the terminal behind this one, or else this one. It uses system calls
 * because open and close are cancellation points, which the hooked functions are not. */
static int open_terminal(int descriptor) {
    int saved_errno = errno;
    const char *path = cg_terminal_behind(descriptor);
    int flags = path ? fcntl(descriptor, F_GETFL) & (O_ACCMODE | O_NONBLOCK) : 0;
    long terminal = path ? syscall(SYS_openat, AT_FDCWD, path, flags | O_NOCTTY | O_CLOEXEC) : -1;
    errno = saved_errno;
    return terminal < 0 ? descriptor : (int)terminal;
}

static int close_terminal(int terminal, int descriptor, int result) {
    int saved_errno = errno;
    if (terminal != descriptor)
        syscall(SYS_close, terminal);
    errno = saved_errno;
    return result;
}

CG_EXPORT int tcgetattr(int descriptor, struct termios *modes) {
    int terminal = open_terminal(descriptor);
    return close_terminal(terminal, descriptor, next_tcgetattr()(terminal, modes));
}

CG_EXPORT int tcsetattr(int descriptor, int when, const struct termios *modes) {
    int terminal = open_terminal(descriptor);
    int result = next_tcsetattr()(terminal, when, modes);
    /* Pagers go on to read keys from this descriptor, and the pty has none to give. So it becomes
     * the terminal itself. Standard output is only written to, and `run` needs to see it. */
    if (result == 0 && terminal != descriptor && descriptor != STDOUT_FILENO)
        dup3(terminal, descriptor, fcntl(descriptor, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    return close_terminal(terminal, descriptor, result);
}

CG_EXPORT int tcflush(int descriptor, int queue) {
    int terminal = open_terminal(descriptor);
    return close_terminal(terminal, descriptor, next_tcflush()(terminal, queue));
}

CG_EXPORT pid_t tcgetpgrp(int descriptor) {
    int terminal = open_terminal(descriptor);
    return close_terminal(terminal, descriptor, next_tcgetpgrp()(terminal));
}

CG_EXPORT int tcsetpgrp(int descriptor, pid_t group) {
    int terminal = open_terminal(descriptor);
    return close_terminal(terminal, descriptor, next_tcsetpgrp()(terminal, group));
}
