#include "core/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/buffer.h"

#define FULL_PIPE_TIMEOUT_MS 1000

int cg_open_regular(const char *path, size_t *size) {
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    *size = (size_t)status.st_size;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool cg_map_descriptor(int descriptor, cg_bytes *bytes) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data != MAP_FAILED)
        *bytes = (cg_bytes){data, (size_t)status.st_size};
    return data != MAP_FAILED;
}

bool cg_map_file(const char *path, cg_bytes *bytes) {
    size_t size;
    int descriptor = cg_open_regular(path, &size);
    if (descriptor < 0)
        return false;
    bool mapped = cg_map_descriptor(descriptor, bytes);
    close(descriptor);
    return mapped;
}

void cg_unmap_file(cg_bytes *bytes) {
    if (bytes->data)
        munmap((void *)bytes->data, bytes->size);
    *bytes = (cg_bytes){0};
}

static bool write_with_retries(int descriptor, const char *data, size_t length) {
    while (length > 0) {
        ssize_t written = write(descriptor, data, length);
        if (written > 0) {
            data += written;
            length -= (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            if (poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, FULL_PIPE_TIMEOUT_MS) == 0)
                return false;
        } else if (written == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool cg_write_all(int descriptor, const char *data, size_t length) {
    sigset_t fatal;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    sigpending(&pending);

    bool written = write_with_retries(descriptor, data, length);
    int error = errno;
    int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (!written && raised && !sigismember(&pending, raised)) {
        sigemptyset(&fatal);
        sigaddset(&fatal, raised);
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return written;
}

static bool write_file(const char *path, int flags, mode_t mode, const char *data, size_t length) {
    flags |= O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    int descriptor = open(path, flags, mode);
    if (descriptor < 0)
        return false;
    bool written = cg_write_all(descriptor, data, length);
    return close(descriptor) == 0 && written;
}

bool cg_append_file(const char *path, const char *data, size_t length) {
    return write_file(path, O_APPEND, 0666, data, length);
}

static bool replace_file(const char *path, const char *partial, mode_t mode, const char *data,
                         size_t length) {
    if (write_file(partial, O_TRUNC | O_NOFOLLOW, mode, data, length) && rename(partial, path) == 0)
        return true;
    int error = errno;
    unlink(partial);
    errno = error;
    return false;
}

bool cg_name_partial_file(const char *path, char partial[PATH_MAX]) {
    if (snprintf(partial, PATH_MAX, "%s.partial", path) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool cg_replace_file(const char *path, const char *data, size_t length) {
    char partial[PATH_MAX];
    return cg_name_partial_file(path, partial) && replace_file(path, partial, 0666, data, length);
}

bool cg_replace_private_file(const char *path, const char *partial, const char *data,
                             size_t length) {
    return replace_file(path, partial, 0600, data, length);
}

bool cg_make_folder(const char *path) {
    char prefix[PATH_MAX];
    if (snprintf(prefix, sizeof prefix, "%s", path) >= (int)sizeof prefix) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, 0777);
        *slash = '/';
    }
    if (mkdir(path, 0777) == 0)
        return true;
    struct stat status;
    if (errno != EEXIST || stat(path, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool cg_list_folder(const char *folder, const char *suffix,
                    void (*visit)(const char *path, void *context), void *context) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (cg_ends_with(entries[i]->d_name, suffix))
            visit(path, context);
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
    return count >= 0;
}

/* If the program has closed its standard error, descriptor 2 may belong to one of its files. */
static bool stderr_is_open(void) {
    /* Inherited and redirected descriptors never have close-on-exec set. */
    int flags = fcntl(STDERR_FILENO, F_GETFD);
    return flags >= 0 && !(flags & FD_CLOEXEC);
}

void cg_write_stderr(const cg_buffer *text) {
    if (text->length && stderr_is_open())
        cg_write_all(STDERR_FILENO, text->data, text->length);
}

void cg_print_error(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    cg_buffer line = {0};
    cg_buffer_puts(&line, "cudaguard: ");
    cg_buffer_put_printable(&line, message);
    cg_buffer_puts(&line, "\n");
    if (!line.failed)
        cg_write_stderr(&line);
    cg_buffer_free(&line);
}
