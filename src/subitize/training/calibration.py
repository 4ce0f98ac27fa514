"""Temperature scaling: make the count's probabilities as sure as the network is right."""

import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar

from subitize.detector import squashed
from subitize.errors import ModelError
from subitize.evaluation.datasets import DataError, Dataset
from subitize.training.nets import Network
from subitize.training.nets.shipped import Net
from subitize.training.progress import track

FEWEST = 50
_BOUNDS = (0.25, 4.0)


@torch.no_grad()
def calibrate(net: Network, dataset: Dataset) -> float:
    """Divide the count's logits by the temperature that suits these photos best, and give it."""
    if not isinstance(net, Net):
        raise ModelError("only a network of the kind `shipped` can be calibrated")
    samples = [s for s in dataset if s.count is not None and s.split != "test"]
    if len(samples) < FEWEST:
        raise DataError(
            f"{dataset.name}: calibration needs {FEWEST} photos with counts, outside any test "
            f"split; there are {len(samples)}"
        )
    squares = (squashed(s.load_photo(), net.sides["balanced"])[0] for s in samples)
    images = (torch.tensor(square).permute(2, 0, 1)[None] / 255 for square in squares)
    logits = torch.cat([net(image).count for image in track(images, len(samples), "Calibrating")])
    truth = torch.tensor([sample.count for sample in samples])
    if torch.equal(logits.argmax(1), truth):
        raise DataError(
            f"{dataset.name}: every count is right, which sets no limit to how sure the network "
            "may be; use more photos, and none that it was trained on"
        )
    best = minimize_scalar(lambda t: F.cross_entropy(logits / t, truth).item(), bounds=_BOUNDS)
    for parameter in net.count.parameters():
        parameter.div_(best.x)
    return float(best.x)
