"""Faults inside loops, among objects that print if any of their code runs.

Usage: counters.py LIBRARY
"""

import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])


class Loud(int):
    def __getattribute__(self, name):
        print("user code ran")

    def __repr__(self):
        print("user code ran")


def train():
    for finished in range(5):  # noqa: B007
        pass
    correct = global_step = 0
    while True:
        correct += 1
        global_step += 1
        for batch_number, (size, self) in enumerate([(7, Loud())] * 3):  # noqa: B007
            for loud in [Loud(4)]:  # noqa: B007
                if global_step == 40 and batch_number == 2:
                    return library.fault()


for epoch in range(3, 4):  # noqa: B007
    train()
print("done")
