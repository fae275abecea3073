"""A product that XLA tunes with its delay kernel, and then a read far past an array's end."""

import sys

import jax
import jax.numpy as jnp

matrix = jnp.ones((512, 512), jnp.bfloat16)
print(jax.jit(lambda x: (x @ x.astype(jnp.int8).astype(x.dtype)).astype(int).sum())(matrix))

if "healthy" not in sys.argv:

    class Overlong:
        __cuda_array_interface__ = {**matrix.__cuda_array_interface__, "shape": (1 << 16, 1 << 20)}

    overlong = jnp.asarray(Overlong())
    largest = overlong.max()  # guilty
    print(largest)
