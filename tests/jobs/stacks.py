"""Faults through ctypes, with the GIL released, and prints Python's own idea of the stack."""

import ctypes
import json
import sys
import threading
import traceback

client = ctypes.CDLL(sys.argv[1])


def fault(stack):
    print(json.dumps([[frame[0], frame[1], frame[2]] for frame in reversed(stack)]), flush=True)
    return client.fault


def 学習():
    return fault(traceback.extract_stack())()  # guilty


def generate():
    yield [学習() for _ in range(1)]


class Model:
    def forward(self, depth):
        if depth:
            return self.forward(
                depth - 1,
            )
        return next(generate())


# Lines that jump forward and back, by more than one table entry can hold.
source = (
    "def café(call):\n for i in (0, 1):\n  if i: call()\n"
    + "\n" * 400
    + "  x = [i]"
    + " + [i]" * 200
)
exec(compile(source, "génér🙂.py", "exec"))

if "thread" in sys.argv:
    threading.Thread(target=lambda: Model().forward(2)).start()
else:
    globals()["café"](lambda: Model().forward(2))
