/* Chooses the advice that fits a log. */
#pragma once

#include "log/figures.h"

#define CG_MAX_THINGS_TO_TRY 3

/* Replaces the finding's fixes. The most specific come first: the rule's own, the application's,
 * those that were worked out from the log's figures, the platform's and the framework's, and last
 * the cause's. */
void cg_give_advice(const cg_advice_input *input);
