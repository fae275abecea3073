import sys

import numpy
from numba import cuda


@cuda.jit
def store_one(values, index):
    values[index] = 1


values = cuda.to_device(numpy.zeros(8, numpy.int32))
store_one[1, 1](values, 3 if "healthy" in sys.argv else 1 << 38)  # guilty
print(values.copy_to_host())
