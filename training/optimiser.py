"""Adam in the eigenvectors of the gradients' covariance, known as SOAP.

Neighbouring cells are much alike, which slows plain Adam on a network that is this small.
"""

from collections.abc import Iterable
from typing import Any

import torch

_REFRESH = 10  # steps between eigenvectors
_DECAY = 1e-3


class Soap(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[torch.Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self.steps = 0

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for weights in self.param_groups[0]["params"]:
            slope, state = weights.grad, self.state[weights]
            if not state:
                state.update(mean=0 * slope, square=0 * slope)
                state.update(rows=0 * slope @ slope.T, columns=0 * slope.T @ slope)
            state["rows"].lerp_(slope @ slope.T, 0.01)
            state["columns"].lerp_(slope.T @ slope, 0.01)
            if self.steps % _REFRESH == 0:
                state["axes"] = [
                    torch.linalg.eigh(state[key].double())[1].float() for key in ("rows", "columns")
                ]
            left, right = state["axes"]
            state["mean"].lerp_(slope, 0.07)
            state["square"].lerp_((left.T @ slope @ right) ** 2, 0.03)
            spread = (state["square"] / (1 - 0.97 ** (self.steps + 1))).sqrt() + 1e-8
            change = left @ (left.T @ state["mean"] @ right / spread) @ right.T
            weights -= self.param_groups[0]["lr"] * (change + _DECAY * weights)
        self.steps += 1
