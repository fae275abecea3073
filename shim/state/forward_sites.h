/* Which launch followed the making of each autograd node, so that a fault in backward() can name
 * its forward line. PyTorch numbers the nodes of each thread in order. */
#pragma once

#include "state/thread.h"

/* Call before a launch that is waited for. */
void cg_note_forward_launch(const cg_call *call);

/* The site of the first launch after the thread made this node, or 0. That launch may belong to a
 * later op, if the node's own launched nothing. */
cg_item cg_forward_site_of(const cg_thread *thread, uint64_t node);
