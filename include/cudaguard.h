/* What a program may ask of cudaguard.
 *
 * The functions exist only while libcudaguard.so is loaded, and are declared weak, so a program
 * needs no link flag and runs unguarded too. Test before you call:
 *
 *     if (cudaguard_set_label) cudaguard_set_label("step 1200");
 *
 * From Python: ctypes.CDLL(None).cudaguard_set_label(b"step 1200")
 *
 * All of them may be called from any thread, and affect the whole process. */
#ifndef CUDAGUARD_H
#define CUDAGUARD_H

#ifdef __cplusplus
extern "C" {
#endif

#ifndef CUDAGUARD_API
#define CUDAGUARD_API __attribute__((weak, visibility("default")))
#endif

/* Switches to "sync", "trace" or "off", and ends any CUDAGUARD_SYNC_AFTER delay.
 * Returns 0, or -1 with nothing changed if there is no such mode. */
CUDAGUARD_API int cudaguard_set_mode(const char *mode);

/* The name of the current mode. The string is never freed. */
CUDAGUARD_API const char *cudaguard_get_mode(void);

/* Attaches a label to the reports of later calls. The first 127 bytes are copied.
 * NULL or "" removes it. */
CUDAGUARD_API void cudaguard_set_label(const char *label);

/* The library's version, such as "0.1.0". The string is never freed. */
CUDAGUARD_API const char *cudaguard_version(void);

#ifdef __cplusplus
}
#endif

#endif
