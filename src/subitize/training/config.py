"""What a run's TOML file may say. docs/training.md explains each key."""

import difflib
import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

FORMAT = 1

Fraction = Annotated[float, Field(ge=0, lt=1)]
Side = Annotated[int, Field(ge=64, le=1024, multiple_of=16)]
BatchSize = Annotated[int, Field(ge=2)]  # batch norm needs company


class ConfigError(ValueError):
    """The run cannot go ahead as it was described."""


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
                known = ", ".join(cls.model_fields)
                advice = f"did you mean `{close[0]}`?" if close else f"the keys here are {known}"
                raise ValueError(f"unknown key `{key}`; {advice}")
        return given


class ShippedNet(Table):
    kind: Literal["shipped"] = "shipped"
    encoder: str = "vit_small_patch14_dinov2.lvd142m"
    drop_path: Fraction = 0.0
    merge: Fraction = 0.0
    steering: Fraction = 0.0


class HeNet(Table):
    kind: Literal[
        "segmenter",
        "subitizer",
        "detector",
        "adaptive",
        "cascaded",
        "concatenated",
        "shared",
        "swapped",
    ]
    backbone: str = "vgg16_bn.tv_in1k"
    side: Annotated[Side, Field(multiple_of=32)] = 256
    thin: PositiveInt = 1
    shared_from: PositiveInt = 3


class Gaze(Table):
    power: PositiveFloat = 1.0
    rarity: Annotated[float, Field(ge=0, le=8)] = 0.0
    blur: Annotated[float, Field(ge=0.001, le=1)] = 0.04
    halo: Fraction = 0.1


class Update(Table):
    temperature: PositiveFloat = 0.05
    levels: list[Fraction] = Field(default=[0.7, 0.78, 0.86], min_length=1)
    feedback: bool = True
    side: Side = 128


class CountsAloneNet(Table):
    kind: Literal["ssp", "sup"]
    backbone: str = "resnet152.a1_in1k"
    side: Side = 224
    stride: Literal[8, 16] = 8
    attended: Annotated[int, Field(ge=0, le=4)] = 4
    gaze: Gaze = Gaze()
    update: Update = Update()


NetSpec = Annotated[ShippedNet | HeNet | CountsAloneNet, Field(discriminator="kind")]


class Selection(Table):
    path: str
    split: str | None = None


class Source(Selection):
    names: list[str] = Field(default=["*"], min_length=1)
    most: PositiveInt | None = None
    share: PositiveFloat = 1.0
    count_shares: Annotated[list[PositiveFloat], Field(min_length=5, max_length=5)] | None = None
    scenery: bool = False
    objects: str | None = None
    boxes_as_masks: bool = False


class Size(Table):
    side: Side
    share: PositiveFloat = 1.0
    batch: BatchSize | None = None


class Optimiser(Table):
    rate: PositiveFloat
    rates: dict[str, NonNegativeFloat] = {}
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    weight_decay: NonNegativeFloat = 0.05
    warmup: Fraction = 0.03
    clip: PositiveFloat = 2.0
    average: bool = False
    freeze_norms: bool = False
    int8_from: Fraction | None = None
    retreat: Fraction = 0.0


class Loss(Table):
    mask: NonNegativeFloat = 1.0
    count: NonNegativeFloat = 0.4
    gaze: NonNegativeFloat = 0.5
    boxes: NonNegativeFloat = 0.5
    classes: NonNegativeFloat = 1.0
    coarse_to_fine: Annotated[float, Field(gt=0, le=1)] = 0.5


class Augment(Table):
    crop: Fraction = 0.28
    crop_counted: Fraction = 0.12
    shift: Fraction = 0.0
    tilt: NonNegativeFloat = 0.2
    colour: bool = True


class Boost(Table):
    several: NonNegativeFloat = 0.0
    overlapping: NonNegativeFloat = 0.0


class Composites(Table):
    share: Fraction = 0.125
    judge: str | None = None
    confidence: Fraction = 0.85
    uneven: Fraction = 0.0
    holes: Fraction = 0.0
    faint: Fraction = 0.0


class Teacher(Table):
    weights: str
    side: Side = 256
    flip: bool = False
    soften: bool = False


class Config(Table):
    format: Literal[1]
    name: str = Field(pattern=r"^\w[^/\\]*$")
    seed: NonNegativeInt = 0
    net: NetSpec = ShippedNet()
    start: list[str] = []
    pretrained: bool = True
    steps: PositiveInt
    batch: BatchSize
    sizes: list[Size] = []
    report_every: PositiveInt = 100
    data: list[Source] = Field(min_length=1)
    leave_out: list[Selection] = []
    validation: Fraction = 0.1
    stored_side: Side | None = None
    optimiser: Optimiser
    loss: Loss = Loss()
    augment: Augment = Augment()
    boost: Boost = Boost()
    composites: Composites | None = None
    teacher: Teacher | None = None

    @model_validator(mode="after")
    def _suits_the_net(self) -> Self:
        tuned = self.optimiser.int8_from is not None or self.optimiser.layer_decay < 1
        if tuned and not isinstance(self.net, ShippedNet):
            raise ValueError("`int8_from` and `layer_decay` are for the shipped network")
        if isinstance(self.net, CountsAloneNet):
            shaped = any(source.objects or source.boxes_as_masks for source in self.data)
            if self.teacher or self.composites or shaped:
                raise ValueError(
                    "this network learns from counts alone, so it takes no `teacher`, "
                    "`composites`, `objects` or `boxes_as_masks`"
                )
            if self.net.kind == "sup" and not self.start:
                raise ValueError("`sup` needs a trained `ssp` run as its `start`")
        if isinstance(self.net, ShippedNet) and self.net.merge and not self.start:
            raise ValueError("`net.merge` is fitted to a trained network; name one in `start`")
        if self.optimiser.retreat and not self.start:
            raise ValueError("`optimiser.retreat` needs a `start` to go back towards")
        if isinstance(self.net, HeNet):
            if self.sizes:
                raise ValueError("`sizes` is for the shipped network; this one has `net.side`")
            if self.net.kind == "segmenter" and (self.teacher or self.composites):
                raise ValueError("neither `teacher` nor `composites` gives a segmenter its classes")
        return self

    @property
    def training_sizes(self) -> list[Size]:
        return self.sizes or [Size(side=256 if isinstance(self.net, ShippedNet) else self.net.side)]

    @property
    def record_side(self) -> int:
        return self.stored_side or max(size.side for size in self.training_sizes)


def read_config(path: Path, settings: Iterable[str] = ()) -> Config:
    """The file over the one that it `extends`, under `settings` such as `net.side=128`."""
    values: dict[str, Any] = {"name": path.stem} | _read_toml(path, ())
    for setting in settings:
        values = _merge(values, _parse_setting(setting))
    if isinstance(values.get("net"), dict):
        values["net"].setdefault("kind", "shipped")
    if isinstance(values.get("start"), str):
        values["start"] = [values["start"]]
    return parse_config(values, path)


def parse_config(values: dict[str, Any], origin: Path) -> Config:
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise ConfigError(f"{origin}: written for a newer subitize; upgrade to use it")
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problems = "\n".join(_explain(problem) for problem in error.errors())
        raise ConfigError(f"{origin}:\n{problems}") from error


def _read_toml(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise ConfigError(f"{path}: extends itself")
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from error
    if "extends" not in values:
        return values
    base = _read_toml(path.parent / str(values.pop("extends")), (*children, path.resolve()))
    base.pop("name", None)
    return _merge(base, values)


def _parse_setting(setting: str) -> dict[str, Any]:
    """One line of TOML, in which text needs no quotes, since a shell would strip them."""
    key, equals, value = setting.partition("=")
    for line in (setting, f"{key}={json.dumps(value, ensure_ascii=False)}") if equals else ():
        try:
            return tomllib.loads(line)
        except tomllib.TOMLDecodeError:
            continue
    raise ConfigError(f"a setting is KEY=VALUE, such as steps=500, not {setting!r}")


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; anything else, lists too, is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if tables else value
    return merged


def _explain(problem: Any) -> str:
    where = list(problem["loc"])
    if where[:1] == ["net"]:
        del where[1:2]  # the name of the kind, which is no key
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in where)
    cause = problem["msg"].removeprefix("Value error, ")
    if not isinstance(problem["input"], dict):
        cause += f", not {problem['input']!r}"
    return f"  {key[1:]}: {cause}" if key else f"  {cause}"
