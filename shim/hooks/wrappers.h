/* The wrappers that lookups hand out in place of the driver's functions. */
#pragma once

#include "hooks/lookup.h"

/* Ends with an entry whose symbol is NULL. */
extern const cg_driver_call cg_driver_calls[];
