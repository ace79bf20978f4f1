# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Trains a small model with DistributedDataParallel, and checks its loss against one process's."""

import argparse
import math
import statistics
import sys
import time

import torch
import torch.distributed as dist


def make_model(width: int) -> torch.nn.Module:
    torch.manual_seed(1)
    layers = [each for _ in range(3) for each in (torch.nn.Linear(width, width), torch.nn.Tanh())]
    # In 64 bits, the order in which the ranks are added hides no error above the ninth digit.
    return torch.nn.Sequential(*layers).double()


def take_step(model: torch.nn.Module, step: int, width: int, samples: int, own: slice) -> float:
    """Learns to reverse a vector, from its own part of the step's batch. Returns the loss."""
    generator = torch.Generator().manual_seed(step)
    batch = torch.randn(samples, width, generator=generator)
    inputs = batch[own].to(next(model.parameters()))
    loss = (model(inputs) - inputs.flip(1).tanh()).square().sum(1).mean()
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for weights in model.parameters():
            weights.sub_(weights.grad, alpha=0.01)
    return float(loss.detach())


def train_together(options: argparse.Namespace) -> list[float]:
    """Returns each step's loss."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    device = "cuda" if options.backend == "nccl" else "cpu"
    model = torch.nn.parallel.DistributedDataParallel(make_model(options.width).to(device))
    if options.apart:
        # Only here, since importing it prints a page of warnings.
        from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook

        model.register_comm_hook(None, noop_hook)
    own = slice(rank * options.batch, (rank + 1) * options.batch)
    losses: list[float] = []
    durations: list[float] = []
    first = said = time.monotonic()
    while True:
        start = time.monotonic()
        loss = take_step(model, len(losses), options.width, ranks * options.batch, own)
        wants_more = len(losses) + 1 < options.steps or start < first + options.seconds
        sums = torch.tensor([loss / ranks, wants_more], dtype=torch.float64, device=device)
        dist.all_reduce(sums)
        losses.append(float(sums[0]))
        durations.append(time.monotonic() - start)
        if rank == 0 and (len(losses) == 1 or time.monotonic() > said + 1):
            said = time.monotonic()
            print(f"step {len(losses)}: loss {losses[-1]:.4f}, {1e3 * durations[-1]:.0f} ms")
        if not sums[1]:
            break
    if rank == 0:
        median, longest = 1e3 * statistics.median(durations), 1e3 * max(durations)
        print(f"the median step took {median:.2f} ms, and the longest {longest:.0f} ms")
    return losses


def check_alone(options: argparse.Namespace, ranks: int, losses: list[float]) -> None:
    model = make_model(options.width)
    for step, loss in enumerate(losses):
        alone = take_step(model, step, options.width, ranks * options.batch, slice(None))
        if not math.isclose(loss, alone, rel_tol=1e-9):
            sys.exit(f"step {step + 1} has the loss {loss}, and in one process {alone}")
    print(f"on {ranks} ranks, the loss equals that of one process in all {len(losses)} steps")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=0, help="go on for at least this long")
    parser.add_argument("--width", type=int, default=256, help="of the model's three layers")
    parser.add_argument("--batch", type=int, default=8, help="samples in a rank's step")
    parser.add_argument("--backend", choices=["mpi", "nccl", "gloo"], default="mpi")
    parser.add_argument("--apart", action="store_true", help="share no gradients, to time the rest")
    options = parser.parse_args()
    torch.set_num_threads(1)
    dist.init_process_group(options.backend)
    rank, ranks = dist.get_rank(), dist.get_world_size()
    losses = train_together(options)
    # PyTorch 2.6 deadlocks if the group goes while MPI's thread is still freeing the last tensor.
    dist.barrier()
    dist.destroy_process_group()
    if rank == 0 and not options.apart:
        check_alone(options, ranks, losses)


if __name__ == "__main__":
    main()
