"""Train the networks that find the skin's layers: `python -m training.layers`.

It needs the extra `deep`, for PyTorch, and writes over the weights in `fsdist/oct/layers`. No real
scan has a part in it.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from fsdist.oct.compiled import Map
from fsdist.oct.layers import cells, scoring
from fsdist.oct.layers.ascans import SIDE, sum_columns
from fsdist.oct.layers.intensity import grey_scales
from fsdist.oct.layers.scoring import MARGIN, RECALL
from training.bands import ABSENT, UNCLEAR, Band, draw_band
from training.optimiser import Soap

BANDS = 9000  # seeds from 0; benchmarks use those from 100,000
_BATCH = 96  # A-scans of cells
_NEAR = 1.5  # cells; the refinement finds a layer from so far
_EXACT_WEIGHT = 0.3  # of the loss for the very cell, beside that for being near
_PATH_ERROR = 0.35  # cells; the deviation of the outer path, under which the inner network looks
_SAME_DEPTH = 10  # cells; A-scans that differ by less are padded to one length and batched


class Design(NamedTuple):
    reads: tuple[Iterable[int], ...]  # for each view, how many cells down
    stages: tuple[tuple[int, int], ...]  # units, and how many of them remember in each direction
    outputs: tuple[float, ...]  # the weight of each in the loss
    steps: int


_OUTER_READS = (range(-2, 4), (-1, 0, 1), (-1, 0, 1))
_INNER_READS = (range(-2, 3), (-2, -1, 1, 2), (-1, 0, 1), (-2, -1, 1, 2))
DESIGNS = {
    "outer_in_air": Design(_OUTER_READS, ((12, 2), (12, 3), (12, 3), (8, 0)), (1,), 7000),
    "outer_on_glass": Design(_OUTER_READS, ((12, 2), (12, 3), (12, 3), (12, 0)), (1, 0.2), 9000),
    "inner": Design(_INNER_READS, ((12, 2), (8, 2), (8, 1)), (1,), 7000),
}


class Examples(NamedTuple):
    """A-scans of cells. A label is a depth in cells, `ABSENT` or `UNCLEAR`."""

    views: Any  # (A-scan, view, z) with margins
    depth: Any
    labels: Any  # (A-scan, output)


def coarse(band: Band) -> Iterator[tuple[Map, bool, Map]]:
    """Yield a band's cells, whether it has a glass, and the cells' labels, on two grids."""
    sums = sum_columns(band.voxels, grey_scales(band.voxels.reshape(1, -1), None), band.voxel.x)
    for spare in (0, round(cells.PITCH_UM / 2 / (SIDE * band.voxel.x))):
        part = np.ascontiguousarray(sums[:, spare : sums.shape[1] - spare])
        grid = cells.grid_for(part.shape[1], part.shape[2], band.voxel)
        depths = band.depths_um[:, SIDE * (spare + grid.columns) + 1]
        place = (depths.mean(axis=2) - grid.rows[-1] / 2 * band.voxel.z) / cells.CELL_Z_UM
        absent = depths == ABSENT
        labels = np.where(absent.any(axis=2), UNCLEAR, place.clip(0, len(grid.tops) - 1))
        labels[absent.all(axis=2)] = ABSENT
        yield cells.mean_cells(part, grid)[0], band.cover_glass, labels.astype(np.float32)


def examples(bands: Iterable[tuple[Map, bool, Map]]) -> dict[str, list[Examples]]:
    """Return what each network learns from, in groups of one depth."""
    rng = np.random.default_rng(0)
    groups: dict[str, Any] = {name: defaultdict(list) for name in DESIGNS}

    def add(name: str, views: Map, labels: Map) -> None:
        depth = views.shape[2] - 2 * MARGIN
        padded = np.pad(views[..., 0], ((0, 0), (0, 0), (0, -depth % _SAME_DEPTH)))
        groups[name][padded.shape[2]].append((padded, np.full(len(views), depth), labels))

    for picture, cover_glass, (outer, inner, glass) in bands:
        views = cells.outer_views(picture)
        if cover_glass:
            add("outer_on_glass", views, np.stack([outer, glass], axis=1))
        else:
            add("outer_in_air", views, outer[:, None])
        if (skin := outer >= 0).any():
            path = np.interp(np.arange(len(outer)), np.flatnonzero(skin), outer[skin])
            path = np.rint(rng.normal(path, _PATH_ERROR)).clip(0, picture.shape[1] - 1)
            under = np.where(inner >= 0, (inner - path).clip(2, cells.UNDER_SKIN - 1), inner)
            flat = cells.inner_views(views, path.astype(np.int64)[:, None])
            add("inner", flat[skin], under[skin, None].astype(np.float32))
    return {
        name: [
            Examples(*(torch.from_numpy(np.concatenate(each)) for each in zip(*group, strict=True)))
            for group in by_depth.values()
        ]
        for name, by_depth in groups.items()
    }


class Learner(torch.nn.Module):
    """`scoring.score_cells`, with gradients. Biases are the weights of a last input of 1."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.reads = [(view, down) for view, downs in enumerate(design.reads) for down in downs]
        # Inputs are centred on the level of air. The second view is a sum of two cells.
        self.air = torch.tensor([2.0 if view == 1 else 1.0 for view, _ in self.reads])
        sizes = [len(self.reads), *(units for units, _ in design.stages), len(design.outputs)]
        self.weights = torch.nn.ParameterList(
            pad(torch.randn(units, inputs) * (1.5 / inputs) ** 0.5, (0, 1))
            for inputs, units in pairwise(sizes)
        )
        self.log_fading = torch.nn.ParameterList(
            torch.linspace(-6, -2.5, count).repeat(2) for _, count in design.stages
        )

    def forward(self, batch: Examples) -> Tensor:
        depth = batch.views.shape[2] - 2 * MARGIN
        z = torch.arange(depth)
        inside = z < batch.depth[:, None]
        inputs = [batch.views[:, view, MARGIN + down :][:, :depth] for view, down in self.reads]
        units = torch.stack(inputs) - self.air[:, None, None]
        for weights, log_fading in zip(self.weights, self.log_fading, strict=False):
            units, count = _weighed(weights, units).relu(), len(log_fading) // 2
            if count:
                down, up, rest = units.split([count, count, len(units) - 2 * count])
                lost = log_fading.exp()[:, None, None] * z
                kept = (torch.cat([down, (up * inside).flip(2)]) + lost).cummax(2).values - lost
                down, up = pad(kept, (RECALL, -RECALL)).split(count)
                units = torch.cat([down, up.flip(2), rest])
        return _weighed(self.weights[-1], units) - 1e4 * ~inside

    def stages(self) -> list[dict[str, Any]]:
        """Return the weights as `scoring.network` reads them."""
        stages, reads = [], self.reads
        for index, joined in enumerate(self.weights):
            weights, biases = joined.detach()[:, :-1], joined.detach()[:, -1]
            if index == 0:
                biases = biases - weights @ self.air
            fading = [*self.log_fading, torch.zeros(0)][index].detach().exp().clip(1e-4)
            fading[len(fading) // 2 :] *= -1
            fading = pad(fading, (0, len(weights) - len(fading)))
            numbers = {"weights": weights, "biases": biases, "fading": fading}
            rounded = {
                key: each.double().round(decimals=4).tolist() for key, each in numbers.items()
            }
            stages.append({"reads": reads, **rounded})
            reads = [(unit, -RECALL * int(each.sign())) for unit, each in enumerate(fading)]
        return stages


def _weighed(weights: Tensor, units: Tensor) -> Tensor:
    return torch.addmm(weights[:, -1:], weights[:, :-1], units.flatten(1)).view(
        -1, *units.shape[1:]
    )


def losses(odds: Tensor, labels: Tensor) -> Tensor:
    """Return each output's cross-entropy over the cells and "absent", whose log-odds are 0."""
    chances = pad(odds, (1, 0)).log_softmax(2)
    choice, truth = torch.arange(chances.shape[2]), labels.T.nan_to_num(ABSENT)[..., None] + 1
    off = (choice - truth).abs() + 1e4 * ((choice > 0) != (truth > 0))
    exact = (chances * (1 - off).relu()).sum(2)
    near = (chances - 1e4 * (off > _NEAR)).logsumexp(2)
    return -((near + _EXACT_WEIGHT * exact) * ~labels.T.isnan()).mean(1)


def train(design: Design, groups: list[Examples], seed: int = 0) -> Learner:
    torch.manual_seed(seed)
    rng, learner = np.random.default_rng(seed), Learner(design)
    shares = np.array([len(group.depth) for group in groups], float)
    optimisers = Soap(learner.weights), torch.optim.Adam(learner.log_fading)
    recent = torch.zeros(len(design.outputs))
    for step in range(design.steps):
        group = groups[rng.choice(len(groups), p=shares / shares.sum())]
        chosen = torch.from_numpy(rng.integers(len(group.depth), size=_BATCH))
        batch = Examples(*(each[chosen] for each in group))
        loss = losses(learner(batch), batch.labels)
        learner.zero_grad()
        (loss @ torch.tensor(design.outputs).float()).backward()
        torch.nn.utils.clip_grad_norm_(learner.weights, 2)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.015 * min((step + 1) / 50, 1 - step / design.steps)
            optimiser.step()
        recent.lerp_(loss.detach(), 0.005)
    print(f"loss {recent.numpy().round(3)} after {design.steps} steps")
    return learner


def save(name: str, learner: Learner) -> None:
    file = Path(scoring.__file__).with_name("weights") / f"{name}.json"
    lines = ",\n".join(json.dumps(stage) for stage in learner.stages())
    file.write_text(f"[\n{lines}\n]\n", "utf-8")


if __name__ == "__main__":
    torch.set_num_threads(1)
    drawn = (each for seed in range(BANDS) for each in coarse(draw_band(seed)))
    for name, groups in examples(drawn).items():
        save(name, train(DESIGNS[name], groups))
