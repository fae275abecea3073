/* Advice for when PyTorch, or an extension of it, has no code for the GPU. */
#pragma once

#include "core/diagnose/facts.h"

bool cg_is_torch_package(const cg_package *package);

/* Names the published build of PyTorch that fits the GPU, the driver and the Python. */
void cg_advise_torch_build(const cg_facts *facts, cg_finding *finding);

/* Adds the commands that rebuild the binary for the GPU. Returns false, and adds nothing, if the
 * binary is neither PyTorch nor an extension of it. */
bool cg_advise_torch_rebuild(const cg_facts *facts, cg_finding *finding);
