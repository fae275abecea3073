"""Runs cells in the kernel that the first argument names, and prints each cell's stderr as JSON.

The kernel's options may follow its name, in the same argument.
"""

import contextlib
import json
import queue
import sys

from jupyter_client.manager import start_new_kernel

name, *options = sys.argv[1].split()
manager, client = start_new_kernel(kernel_name=name, extra_arguments=options, startup_timeout=120)
shown = {}


def show(message):
    if message["msg_type"] == "stream" and message["content"]["name"] == "stderr":
        cell = message["parent_header"].get("msg_id")
        shown[cell] = shown.get(cell, "") + message["content"]["text"]


cells = [
    client.execute_interactive(cell, output_hook=show, timeout=120)["parent_header"]["msg_id"]
    for cell in sys.argv[2:]
]
with contextlib.suppress(queue.Empty):
    while True:
        show(client.get_iopub_msg(timeout=1))
manager.shutdown_kernel(now=True)
print(json.dumps([shown.get(cell, "") for cell in cells]))
