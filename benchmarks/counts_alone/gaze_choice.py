"""Chooses a network's `net.gaze` on MIT1003 and OSIE, from a small grid."""

from itertools import product
from pathlib import Path

import torch

from subitize.detector import squashed
from subitize.evaluation.datasets import open_dataset
from subitize.evaluation.fixations import Fixations
from subitize.evaluation.metrics import gaze
from subitize.grids import shrink
from subitize.training.config import Gaze
from subitize.training.nets.layers import resize
from subitize.training.nets.maps import gaze_logits, rarity
from subitize.training.nets.ssp import Ssp

EVERY = 12
SCORED_AT = 64
SIGMA = 18  # Toronto's 13.59 pixels, scaled to these larger photos
GRID = {"power": (0.5, 1.0, 1.5, 2.0), "blur": (0.02, 0.03, 0.045), "halo": (0.1, 0.4)}


class GazeChoice:
    def __init__(self, data: Path) -> None:
        self._samples = [s for n in ("MIT1003", "OSIE") for s in open_dataset(data / n)[::EVERY]]
        self._truths = []
        for truth in map(Fixations(self._samples, SIGMA).truth, self._samples):
            looked, *others = (shrink(x, (SCORED_AT, SCORED_AT)) for x in vars(truth).values())
            self._truths.append(gaze.Truth(looked > 0, *others))
        self._latest: tuple[Ssp, torch.Tensor, torch.Tensor] | None = None

    def best(self, net: Ssp, rarities: tuple[float, ...]) -> Gaze:
        """By the sum of NSS, which rewards a sharp map, and information gain, a careful one."""
        if not (self._latest and self._latest[0] is net):
            self._latest = net, *self._maps(net)
        _, saliency, rare = self._latest

        def merit(how: Gaze) -> float:
            densities = resize(
                gaze_logits(saliency, rare, how, net.spec.side // 8).exp(), SCORED_AT
            )
            pairs = zip(densities[:, 0].numpy(), self._truths, strict=True)
            scores = [gaze.score(density, truth, 0) for density, truth in pairs]
            return sum(score["nss"] + score["information_gain"] for score in scores)

        grid = GRID | {"rarity": rarities}
        options = (Gaze(**dict(zip(grid, one, strict=True))) for one in product(*grid.values()))
        best = max(options, key=merit)
        print(f"{best}: NSS + information gain is {merit(best) / len(self._truths):.3f}")
        return best

    @torch.no_grad()
    def _maps(self, net: Ssp) -> tuple[torch.Tensor, torch.Tensor]:
        saliency, rare = [], []
        for sample in self._samples:
            square = squashed(sample.load_photo(), net.spec.side)[0]
            seen, count = net.look(torch.tensor(square).permute(2, 0, 1)[None] / 255)
            saliency.append(net.saliency(seen, count))
            rare.append(rarity(seen.features))
        return torch.cat(saliency), torch.cat(rare)
