# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Runs each of NCCL's collectives through PyTorch, and checks every element of the results."""

import sys

import torch
import torch.distributed as dist

TYPES = [torch.float32, torch.bfloat16, torch.int64, torch.int8]
ELEMENTS_FOR_EACH_RANK = [1, 1000, 2**20]


def input_of(rank: int, size: int, kind: torch.dtype) -> torch.Tensor:
    """Small whole numbers, so that a sum is exact in any order."""
    generator = torch.Generator().manual_seed(size + rank)
    return torch.randint(-2, 3, (size,), generator=generator).to("cuda", kind)


def check_all(size: int, kind: torch.dtype) -> None:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    inputs = torch.stack([input_of(each, size, kind) for each in range(ranks)])
    own, total = inputs[rank], inputs.sum(0, dtype=kind)

    def check(name: str, result: torch.Tensor, right: torch.Tensor) -> None:
        if not torch.equal(result, right.flatten()):
            sys.exit(f"{name} of {size} numbers of {kind} is wrong on rank {rank}")

    dist.all_reduce(result := own.clone())
    check("all-reduce", result, total)
    dist.all_reduce(result := own.clone(), dist.ReduceOp.MAX)
    check("all-reduce for the maximum", result, inputs.amax(0))
    dist.broadcast(result := own.clone(), ranks - 1)
    check("broadcast", result, inputs[-1])
    dist.reduce(result := own.clone(), 0)
    if rank == 0:
        check("reduce", result, total)
    dist.all_gather_into_tensor(result := own.new_zeros(size * ranks), own)
    check("all-gather", result, inputs)
    dist.reduce_scatter_tensor(result := own.new_zeros(size // ranks), own)
    check("reduce-scatter", result, total.chunk(ranks)[rank])
    dist.all_to_all_single(result := own.new_zeros(size), own)
    check("all-to-all", result, inputs.chunk(ranks, 1)[rank])


def main() -> None:
    dist.init_process_group("nccl")
    for elements in ELEMENTS_FOR_EACH_RANK:
        for kind in TYPES:
            check_all(elements * dist.get_world_size(), kind)
    if dist.get_rank() == 0:
        print(f"every collective is right on {dist.get_world_size()} ranks")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
