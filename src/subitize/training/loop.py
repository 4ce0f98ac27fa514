"""The one training loop."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, InitProcessGroupKwargs

from subitize.model import SHIPPED
from subitize.training.config import Config, ConfigError
from subitize.training.data.batch import Batch
from subitize.training.data.drawing import training_batches, validation_batches
from subitize.training.data.preparing import Data, prepare
from subitize.training.learner import Learner
from subitize.training.losses import losses
from subitize.training.nets import Network, build
from subitize.training.nets.shipped import Net
from subitize.training.pictures import Point, preview
from subitize.training.progress import track
from subitize.training.redundancy import PHOTOS, fit_merging
from subitize.training.run import IfExists, Places, Run
from subitize.training.weights import read_checkpoint, start_from

log = logging.getLogger(__name__)


def hardware(device: str = "auto", precision: str = "auto") -> Accelerator:
    """A GPU if there is one, in mixed precision if it has bfloat16. It joins in with torchrun."""
    if device == "cuda" and not torch.cuda.is_available():
        raise ConfigError("device 'cuda' needs an NVIDIA GPU, its driver and PyTorch's CUDA build")
    gpu = device != "cpu" and torch.cuda.is_available()
    mixed = precision == "bfloat16" or (
        precision == "auto" and gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    )
    # cuDNN's attention makes a plan for each number of tokens, which merging changes at every step.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # The other processes wait while the first one decodes and labels.
    patience = InitProcessGroupKwargs(backend=None, timeout=timedelta(hours=12))
    return Accelerator(
        cpu=not gpu, mixed_precision="bf16" if mixed else "no", kwargs_handlers=[patience]
    )


def train(
    config: Config, places: Places, machine: Accelerator, if_exists: IfExists = "refuse"
) -> Path:
    """Run to the last step, and give the path of the model."""
    run, device = Run(config, places, if_exists), machine.device
    config = run.config
    if run.finished:
        log.info("%s is finished already", run.folder)
        return run.model
    log.info("Training %s on %d x %s", run.folder, machine.num_processes, device.type)

    with machine.main_process_first():
        net = _first_net(config, places, fresh=not run.saved)
        net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        learner = Learner(net, config)
        with machine.autocast():
            data = prepare(config, net.learns, places, device)
        if not run.saved and isinstance(net, Net) and net.encoder.merge:
            fit_merging(net, (batch.image for batch in _extra_batches(data, config, device)))
            learner.result.load_state_dict(net.state_dict())
    run.check_data(data.keys)
    if run.saved:
        learner.restore(run.saved.weights, run.saved.resume)
        log.info("Resuming after step %d", run.step)
    elif machine.is_main_process:
        _report(run, 0, validation=validate(learner.result, data, config, device))
    model, optimiser = machine.prepare(net, learner.optimiser)

    steps, recent = range(run.step, config.steps), []
    batches = training_batches(data, config, steps, machine.process_index, device)
    for step, batch in track(zip(steps, batches, strict=True), config.steps, config.name, run.step):
        if step == 0 and machine.is_main_process:
            run.write("first-batch.jpg", preview(batch.image, batch.mask))

        learner.before(step)
        image = batch.image.contiguous(memory_format=torch.channels_last)
        said = model(image, batch.given.long()) if isinstance(net, Net) else model(image)
        parts = losses(said, batch, step / config.steps, config)
        optimiser.zero_grad()
        machine.backward(sum(getattr(config.loss, name) * loss for name, loss in parts.items()))
        machine.clip_grad_norm_(net.parameters(), config.optimiser.clip)
        optimiser.step()
        learner.after(step)
        if config.optimiser.retreat and step + 1 == config.steps:
            learner.retreat(read_checkpoint(places.weights(config.start[-1])).weights)
        recent.append(torch.stack(list(parts.values())).detach())

        if (done := step + 1) % config.report_every == 0 or done == config.steps:
            means = machine.reduce(torch.stack(recent).mean(0), "mean").tolist()
            recent.clear()
            if not all(map(math.isfinite, means)):
                raise ConfigError(f"the loss is not finite at step {done}; lower `optimiser.rate`")
            if machine.is_main_process:
                validation = validate(learner.result, data, config, device)
                _report(
                    run, done, training=dict(zip(parts, means, strict=True)), validation=validation
                )
                run.save(done, learner.result.state_dict(), learner.state(), data.keys)

    machine.wait_for_everyone()
    machine.free_memory()
    return run.model


@torch.no_grad()
def validate(net: Network, data: Data, config: Config, device: torch.device) -> dict[str, float]:
    """Each loss as it is weighed at the end of training, so that all of a run's values compare."""
    net.eval()
    means: dict[str, float] = defaultdict(float)
    for batch in validation_batches(data, config, device):
        for name, loss in losses(net(batch.image), batch, 1, config).items():
            means[name] += loss.item() * len(batch) / len(data.validation)
    return means


def _first_net(config: Config, places: Places, fresh: bool) -> Network:
    starts = [places.weights(name) for name in config.start] if fresh else []
    torch.manual_seed(config.seed)
    net = build(config.net, pretrained=fresh and config.pretrained and not starts)
    for path in starts:
        log.info("Starting from %s", "the shipped model" if path == SHIPPED else path)
        start_from(net, path)
    return net


def _extra_batches(data: Data, config: Config, device: torch.device) -> Iterator[Batch]:
    """The same in every process."""
    steps = range(config.steps, config.steps + min(config.steps, math.ceil(PHOTOS / config.batch)))
    return training_batches(data, config, steps, 0, device)


def _report(run: Run, step: int, **splits: dict[str, float]) -> None:
    """A loss of exactly 0 is that of an output without labels, and is not shown."""
    line = ""
    for split, means in splits.items():
        points = [Point(step, split, name, round(mean, 6)) for name, mean in means.items() if mean]
        run.history += points
        if points:
            line += f" | {split}: " + ", ".join(f"{p.output} {p.loss:.3f}" for p in points)
    if line:
        log.info("Step %d of %d%s", step, run.config.steps, line)
