import ctypes
import sys

from cuda.bindings import driver

driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
_, module = driver.cuModuleLoad(sys.argv[1].encode())
_, kernel = driver.cuModuleGetFunction(module, b"_Z9store_onePi")
arguments = ((0x7000,), (ctypes.c_void_p,))
(status,) = driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)  # guilty
print(status.name)
