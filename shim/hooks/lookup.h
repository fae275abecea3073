/* Driver functions that a program looks up instead of linking. The real look-up always comes
 * first, and its answer picks the wrapper, so the version and stream flavour are the driver's
 * choice. An address that is not a hooked export of the driver is left alone. */
#pragma once

/* Returns the wrapper for `address`, or `address` itself. `name` is what was asked for: the
 * export's name, or its start. */
void *cg_wrap_driver_function(const char *name, void *address);

/* Frees the wrappers of a driver that has been unloaded. */
void cg_release_stale_wrappers(void);
