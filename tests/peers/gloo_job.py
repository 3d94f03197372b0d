"""One rank of a small job on gloo: `gloo_job.py FOLDER RANK`. Rank 1 is held back at every all-reduce."""

import sys
import time

import torch
import torch.distributed as dist
from torch.profiler import profile, schedule

RANKS, STEPS, ELEMENTS, LATE_RANK = 3, 4, 50_000, 1


def dawdle(store, step):
    """Waits until the others are in the collective, so that the order of arrival does not depend on the load."""
    store.wait([f"{step}/{rank}" for rank in range(RANKS) if rank != LATE_RANK])
    time.sleep(0.5)


def main(folder, rank):
    torch.set_num_threads(1)
    store = dist.FileStore(f"{folder}/store", RANKS)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=RANKS)
    values = torch.zeros(ELEMENTS)
    plan = schedule(wait=0, warmup=1, active=STEPS, repeat=1)
    with profile(schedule=plan, with_stack=True, record_shapes=True) as profiler:
        for step in range(1 + STEPS):
            if rank == LATE_RANK:
                dawdle(store, step)
            work = dist.all_reduce(values, async_op=True)
            store.set(f"{step}/{rank}", "")
            work.wait()
            # Lets the worker close its span before the recording can end.
            time.sleep(0.05)
            profiler.step()
    profiler.export_chrome_trace(f"{folder}/traces/rank-{rank}.json")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
