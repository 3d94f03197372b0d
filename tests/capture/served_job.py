"""A training loop without step markers, with a profiler server: `served_job.py FRAMEWORK PORT TALLY`.

It adds a byte to the file TALLY for each step that JAX's profiler sees, or for each step of another framework.
"""

import os
import sys
import time

framework, port, tally = sys.argv[1], int(sys.argv[2]), os.open(sys.argv[3], os.O_WRONLY | os.O_CREAT)


def is_seen():
    return True


if framework == "jax":
    import jax
    import jax.numpy as jnp

    jax.profiler.start_server(port)
    is_seen = jax.profiler.TraceAnnotation.is_enabled
    train, measure, weights = jax.jit(lambda w: jnp.tanh(w @ w)), jax.jit(jnp.sum), jnp.ones((256, 256))

    def step():
        return float(measure(train(weights)))

elif framework == "tensorflow":
    import tensorflow as tf

    tf.profiler.experimental.server.start(port)
    train, weights = tf.function(lambda w: tf.reduce_sum(tf.tanh(w @ w))), tf.ones((256, 256))

    def step():
        return float(train(weights))

else:
    import torch
    import torch_xla
    import torch_xla.debug.profiler

    server = torch_xla.debug.profiler.start_server(port)
    weights = torch.ones(256, 256, device=torch_xla.device())

    def step():
        loss = torch.tanh(weights @ weights).sum()
        torch_xla.sync()
        return loss.item()


step(), step()
print("ready", flush=True)
while True:
    time.sleep(0.02)
    step()
    if is_seen():
        os.write(tally, b".")
