/* Hooks a process that did not preload the shim, by writing the wrappers into its modules' import
 * slots. Those slots then hold what the loader would have put there under LD_PRELOAD. */
#pragma once

/* Rebinds every loaded module, and from then on each new one before its constructors run. For that,
 * the shim must have been loaded with RTLD_GLOBAL. Waits for a dlopen in another thread. */
void cg_rebind_imports(void);
