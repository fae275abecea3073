/* Lets a program control cudaguard.
 *
 * The functions exist only while libcudaguard.so is loaded. They are declared weak, so a program
 * needs no link flag, and also runs without cudaguard. Check for NULL before you call one:
 *
 *     if (cudaguard_set_label) cudaguard_set_label("step 1200");
 *
 * From Python: ctypes.CDLL(None).cudaguard_set_label(b"step 1200")
 * The Python package has the same calls: cudaguard.set_label("step 1200")
 *
 * Any thread may call these functions, and they affect the whole process. */
#ifndef CUDAGUARD_H
#define CUDAGUARD_H

#ifdef __cplusplus
extern "C" {
#endif

#ifndef CUDAGUARD_API
#define CUDAGUARD_API __attribute__((weak, visibility("default")))
#endif

/* Switches to "sync", "trace" or "off", and ends any CUDAGUARD_SYNC_AFTER delay. Returns 0 on
 * success. If there is no such mode, it changes nothing and returns -1. */
CUDAGUARD_API int cudaguard_set_mode(const char *mode);

/* Returns the name of the current mode. The string is static. */
CUDAGUARD_API const char *cudaguard_get_mode(void);

/* Attaches a label to the reports of later CUDA calls. The first 127 bytes are copied. NULL or ""
 * removes the label. */
CUDAGUARD_API void cudaguard_set_label(const char *label);

/* Returns the library's version, such as "0.1.0". The string is static. */
CUDAGUARD_API const char *cudaguard_version(void);

#ifdef __cplusplus
}
#endif

#endif
