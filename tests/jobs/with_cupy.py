import cupy

print(cupy.zeros(3))  # guilty
