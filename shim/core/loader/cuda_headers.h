/* NVIDIA's types and constants. They are needed only to build: nothing links against CUDA. The
 * runtime and the driver give an error the same number, so the code uses the driver's names. */
#pragma once

/* This declares every version of each driver function under its exported name. Without it, cuda.h
 * defines macros that turn a name such as cuGetProcAddress into that of its newest version. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <driver_types.h>
