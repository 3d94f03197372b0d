"""A policy gradient loop that collects garbage in each step, to save memory. The fix leaves that to Python."""

import gc

import torch
from harness import FIXED, Truth, torch_steps
from torch import nn

TRUTH = Truth(steps=12, markers=False, kind="gc", functions=("release_memory",))


def release_memory() -> None:
    gc.collect()


def reinforce(policy: nn.Module, states: torch.Tensor) -> torch.Tensor:
    log_odds = torch.log_softmax(policy(states), -1)
    actions = torch.multinomial(log_odds.exp(), 1)
    rewards = states.gather(1, actions)
    return -(log_odds.gather(1, actions) * (rewards - rewards.mean())).mean()


def main() -> None:
    policy = nn.Sequential(nn.Linear(128, 512), nn.Tanh(), nn.Linear(512, 512), nn.Tanh(), nn.Linear(512, 16))
    optimizer = torch.optim.Adam(policy.parameters())
    states = torch.randn(1536, 128)
    for _ in torch_steps(TRUTH):
        optimizer.zero_grad()
        torch.autograd.backward(reinforce(policy, states))
        optimizer.step()
        if not FIXED:
            release_memory()


if __name__ == "__main__":
    main()
