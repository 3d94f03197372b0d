"""Traces a training loop in several ways, each into a folder of its own: `traced_job.py FRAMEWORK`.

It prints what became of the framework's modules, and what steplens imported.
"""

import builtins
import json
import sys
import time
import warnings

import steplens

framework = sys.argv[1]

if framework == "jax":
    import jax

    weights, program = jax.numpy.ones((128, 128)), jax.jit(lambda w: jax.numpy.tanh(w @ w).sum())

    def train():
        return float(program(weights))

elif framework == "tensorflow":
    import tensorflow as tf

    weights = tf.Variable(tf.ones((128, 128)))
    program = tf.function(lambda: tf.reduce_sum(tf.tanh(weights @ weights)))

    def train():
        return float(program())

else:
    import torch

    device = "cpu"
    if framework == "torch_xla":
        import torch_xla

        device = torch_xla.device()
    model = torch.nn.Linear(128, 128).to(device)

    def train():
        model.zero_grad()
        loss = model(torch.ones(8, 128, device=device)).sum()
        loss.backward()
        if framework == "torch_xla":
            torch_xla.sync()
        return loss.item()


def batches(count):
    for number in range(count):
        time.sleep(0.04)  # loads
        yield number


def definitions():
    """Every function, class and method in the frameworks' modules. Their own profilers change only data."""
    found = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("jax", "jaxlib", "torch", "torch_xla", "tensorflow") and module:
            for key, value in list(vars(module).items()):
                if callable(value):
                    found[name, key] = value
                if issubclass(type(value), type):
                    found |= {(name, key, member): it for member, it in vars(value).items() if callable(it)}
    return found


def changes():
    now = definitions()
    replaced = [key for key, value in before.items() if now.get(key) is not value]
    return replaced + [key for key in now.keys() - before.keys() if "steplens" in str(owner_of(now[key]))]


def owner_of(value):
    return value.__module__ if isinstance(value, type(changes)) else type(value).__module__


def spy(name, globals=None, locals=None, fromlist=(), level=0, original=builtins.__import__):
    if level == 0 and (globals or {}).get("__name__", "").startswith("steplens"):
        imported.update([name, *(f"{name}.{part}" for part in fromlist or ())])
    return original(name, globals, locals, fromlist, level)


if framework == "torch":
    # At its first use, PyTorch's profiler imports the compiler, which wraps some functions.
    with torch.profiler.profile():
        pass
warnings.simplefilter("error", steplens.TraceWarning)
train()
before, imported, builtins.__import__ = definitions(), set(), spy

with steplens.trace("marked", warmup=2, steps=6) as marked:
    for _ in marked.steps(batches(10)):
        train()

try:
    with steplens.trace("failed", stacks=False, samples=False) as trace:
        with trace.step():
            train()
        changed = changes()
        with trace.step():
            raise KeyboardInterrupt
except KeyboardInterrupt:
    pass
else:
    sys.exit("the exception was lost")

# This could not start if the last one were still running.
with steplens.trace("unmarked"):
    for _ in batches(6):
        train()

print(json.dumps({"framework": marked.framework, "changed": changed + changes(), "imported": sorted(imported)}))
