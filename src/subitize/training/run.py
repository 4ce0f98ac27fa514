"""A run's folder: its checkpoint while it lasts, its model once it ends, and its history."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from torch import Tensor

from subitize.files import whole_file
from subitize.model import SHIPPED
from subitize.training.config import Config, ConfigError, NetSpec, ShippedNet, parse_config
from subitize.training.pictures import Point, curves
from subitize.training.weights import Checkpoint, read_checkpoint

MODEL, CHECKPOINT = "model.safetensors", "checkpoint.safetensors"

IfExists: TypeAlias = Literal["refuse", "resume", "overwrite"]


@dataclass(frozen=True)
class Places:
    """The folders that configs leave open, so that they can move between machines."""

    data: Path = Path()
    runs: Path = Path("runs")

    @property
    def cache(self) -> Path:
        return self.runs / ".cache"

    def weights(self, name: str) -> Path:
        """`shipped`, the path of a file, or the name of a finished run."""
        if name == "shipped":
            return SHIPPED
        if name.lower().endswith((".onnx", ".safetensors")):
            return Path(name)
        folder = self.runs / name
        if (folder / CHECKPOINT).exists() or not (folder / MODEL).exists():
            raise ConfigError(
                f"{name!r} is not `shipped`, a .onnx or .safetensors file, "
                f"or a finished run in {self.runs}"
            )
        return folder / MODEL


class Run:
    def __init__(self, config: Config, places: Places, if_exists: IfExists) -> None:
        self.config, self.folder = config, places.runs / config.name
        self.model, self._checkpoint = self.folder / MODEL, self.folder / CHECKPOINT
        self.step = 0
        self.history: list[Point] = []
        self.saved: Checkpoint | None = None
        """What there is to resume from."""
        found = [path for path in (self._checkpoint, self.model) if path.exists()]
        if found and if_exists == "refuse":
            raise ConfigError(
                f"{self.folder} holds a run already; pass --resume to go on with it, "
                "--overwrite to replace it, or --set name=NAME to start another"
            )
        if found and if_exists == "resume":
            self._resume(found[0])
        elif config.start and "net" not in config.model_fields_set:
            self._inherit(read_checkpoint(places.weights(config.start[-1])).spec)

    @property
    def finished(self) -> bool:
        return self.step == self.config.steps

    def check_data(self, keys: list[str]) -> None:
        if self.saved and self.saved.notes["data"] != keys:
            raise ConfigError(
                f"{self.folder} was started on other photos, labels or teacher, so it cannot be "
                "resumed; restore them, or pass --overwrite"
            )

    def save(
        self, step: int, weights: dict[str, Tensor], resume: dict[str, Tensor], keys: list[str]
    ) -> None:
        """The last step gives the model. One that is being replaced stays until then."""
        config = self.config.model_dump(mode="json")
        notes = {"config": config, "step": step, "history": self.history, "data": keys}
        if step < self.config.steps:
            Checkpoint(self.config.net, weights, notes, resume).write(self._checkpoint)
        else:
            Checkpoint(self.config.net, weights, notes).write(self.model)
            self._checkpoint.unlink(missing_ok=True)
        rows = [Point._fields, *self.history]
        self.write("losses.csv", "".join(f"{','.join(map(str, row))}\n" for row in rows).encode())
        self.write("losses.png", curves(self.history))

    def write(self, name: str, content: bytes) -> None:
        with whole_file(self.folder / name) as file:
            file.write(content)

    def _inherit(self, net: NetSpec) -> None:
        """A config that names no network goes on with the kind `shipped` as it finds it."""
        if "net" not in self.config.model_fields_set and isinstance(net, ShippedNet):
            self.config = self.config.model_copy(update={"net": net})

    def _resume(self, path: Path) -> None:
        self.saved = read_checkpoint(path)
        if "config" not in (notes := self.saved.notes):
            raise ConfigError(f"{path}: not made by `subitize train`, so it cannot be resumed")
        earlier = parse_config(notes["config"], path)
        self._inherit(earlier.net)
        changed = [key for key, value in earlier if value != getattr(self.config, key)]
        if changed := [key for key in changed if key not in ("name", "report_every")]:
            raise ConfigError(
                f"{self.folder} was started with another `{'`, `'.join(changed)}`; "
                "resume it with the settings that it had, or pass --overwrite"
            )
        self.step, self.history = notes["step"], [Point(*point) for point in notes["history"]]
