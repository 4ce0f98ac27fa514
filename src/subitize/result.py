"""What was found in a photo. Anything as large as the photo is computed when it is first read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subitize import crop, draw
from subitize.cutout import Background, cut_out, finish, only
from subitize.errors import ModelError
from subitize.grids import Bools, Floats, fit, shrink, sigmoid, softmax
from subitize.objects import BACKGROUND, count_regions, separate
from subitize.photo import Box, Photo, Size, encode
from subitize.runtime import Outputs
from subitize.scene import Scene


@dataclass(frozen=True, eq=False)
class Object:
    """One thing that stands out."""

    box: Box
    """Left, top, right and bottom in pixels, tight round `mask > 0.5`."""
    score: float
    """For the nth object, the probability that at least n things stand out."""
    _index: int = field(repr=False)
    _maps: "_FullSize" = field(repr=False)

    @cached_property
    def mask(self) -> Floats:
        """This object's part of the result's mask, at the same size. The parts add up to it."""
        return self._maps.mask * (self._maps.owners == self._index)

    def cutout(
        self, background: Background | None = None, *, trim: bool = False, margin: float = 0
    ) -> Image.Image:
        """Like `Result.cutout`, for this object alone."""
        alone = only(self._maps.cutout, self._maps.owners == self._index)
        return finish(alone, self._maps.photo, background, trim, margin)


@dataclass(frozen=True, eq=False)
class Result:
    """Sizes and coordinates are those of the upright photo."""

    width: int
    height: int
    count: int
    """How many things stand out: 0 to 4, where 4 means four or more."""
    count_probs: tuple[float, ...]
    """The probabilities of 0, 1, 2, 3 and 4+."""
    _photo: Photo = field(repr=False)
    _outputs: Outputs = field(repr=False)
    _visible: Bools = field(repr=False)
    """The grid that objects are found on, true where the photo is not fully transparent."""
    _given: bool = field(repr=False)
    """Whether the count is the caller's."""

    @classmethod
    def from_outputs(
        cls,
        photo: Photo,
        outputs: Outputs,
        visible: Bools,
        given: int | None = None,
        at_least_one: bool = False,
    ) -> Self:
        """`visible` marks the network's pixels that are not fully transparent."""
        width, height = photo.size
        rows, columns = (visible if outputs.mask is None else outputs.mask).shape
        rows, columns = min(height, rows), min(width, columns)
        opaque = visible.all()
        visible = np.ones((rows, columns), bool) if opaque else fit(visible, (columns, rows)) > 0
        room = int(np.count_nonzero(visible))  # it cannot hold more objects than pixels to see
        probs = np.zeros(5)
        if outputs.count is not None:
            probs[: room + 1] = softmax(outputs.count[: room + 1].astype(float))
        elif outputs.mask is not None:
            probs[min(room, count_regions(outputs.mask))] = 1
        else:
            raise ModelError("this model gives neither a count nor a mask")
        least = int(at_least_one and room > 0)
        count = min(given, room) if given else least + int(probs[least:].argmax())
        return cls(
            width, height, count, tuple(probs.tolist()), photo, outputs, visible, bool(given)
        )

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def mask(self) -> Floats:
        """What stands out, from 0 to 1, (height, width). All zero when the count is 0."""
        return self._maps.mask

    @cached_property
    def objects(self) -> list[Object]:
        """Most prominent first: by the gaze that each draws, times the root of its area."""
        return [
            Object(
                self._scene.box(index, self.size, self._maps.visible),
                min(1.0, sum(self.count_probs[min(index + 1, 4) :])),
                index,
                self._maps,
            )
            for index in range(self._scene.objects)
        ]

    @cached_property
    def gaze(self) -> Floats:
        """Where people will look: a density that sums to 1, (height, width)."""
        density = fit(self._gaze_cells, self.size)
        if (visible := self._maps.visible) is not None and visible.any():
            density *= visible
        density /= np.float32(density.sum(dtype=float))
        return density

    @cached_property
    def focus(self) -> tuple[int, int]:
        """The point to keep in any crop: where gaze peaks, on the first object if there is one."""
        scene, gaze = self._scene, self._gaze
        if self.count:
            gaze = gaze * sigmoid(scene.logits) * ((scene.owner == 0) & (scene.logits > 0))
        row, column = np.unravel_index(gaze.argmax(), gaze.shape)
        x, y = (column + 0.5) / gaze.shape[1], (row + 0.5) / gaze.shape[0]
        return int(x * self.width), int(y * self.height)

    def crop_box(
        self, ratio: float, *, zoom: bool = False, margin: float = crop.ZOOM_MARGIN
    ) -> Box:
        """The largest box of that width-to-height ratio that keeps what matters.

        With `zoom`, the smallest that holds every object and a margin, as a share of their extent.
        """
        boxes = [o.box for o in self.objects]
        window = crop.frame(self.size, ratio, crop.union(boxes) if zoom and boxes else None, margin)
        mask = sigmoid(self._scene.logits)
        return crop.place(self.size, window, boxes, self.focus, mask, self._gaze)

    def cutout(
        self, background: Background | None = None, *, trim: bool = False, margin: float = 0
    ) -> Image.Image:
        """The objects at full size as RGBA, their edges refined against the photo's own pixels.

        `background` is a colour, "blur" or a photo. `trim` cuts the picture down to the objects
        and a margin, given as a share of their extent. With count 0, nothing is kept.
        """
        subject = cut_out(self._photo, self._scene.logits, self._visible)
        return finish(subject, self._photo, background, trim, margin)

    def overlay(self, side: int = 2048) -> Image.Image:
        """The photo with its mask, boxes and count drawn on, at most `side` pixels long."""
        picture = self._photo.thumbnail(side)
        caption = draw.caption(self.count, self.count_probs[self.count])
        if self._outputs.mask is None:
            return draw.captioned(picture, caption)
        scale = picture.width / self.width, picture.height / self.height
        boxes = np.array([o.box for o in self.objects]).reshape(-1, 4) * (scale * 2)
        mask, owners = self._scene.mask(picture.size), self._scene.owners(picture.size)
        return draw.captioned(draw.objects(picture, mask, owners, boxes), caption)

    def heatmap(self, side: int = 2048) -> Image.Image:
        """The photo under its gaze density, at most `side` pixels long."""
        picture = self._photo.thumbnail(side)
        return draw.heat(picture, fit(self._gaze_cells, picture.size))

    def _repr_png_(self) -> bytes:
        return encode(self.overlay(640), "png")

    def to_dict(self) -> dict[str, Any]:
        """The fields that `subitize detect --json` prints."""
        fields = {
            "width": self.width,
            "height": self.height,
            "count": self.count,
            "count_probs": [round(p, 6) for p in self.count_probs],
        }
        if self._outputs.mask is None:
            return fields
        objects = [{"box": list(o.box), "score": round(o.score, 6)} for o in self.objects]
        return fields | {"objects": objects, "focus": list(self.focus)}

    @property
    def _grid(self) -> Size:
        """The mask's own size, or the photo's where that is smaller."""
        return self._visible.shape[1], self._visible.shape[0]

    @property
    def _gaze_cells(self) -> Floats:
        if self._outputs.gaze is None:
            raise ModelError("this model gives no gaze")
        return softmax(self._outputs.gaze)

    @cached_property
    def _gaze(self) -> Floats:
        """On the grid. Without a gaze head, the middle of the foreground stands in."""
        if self._outputs.gaze is not None:
            gaze = fit(self._gaze_cells, self._grid)
        else:
            assert self._outputs.mask is not None
            gaze = fit(shrink(sigmoid(self._outputs.mask), (8, 8)), self._grid)
        return gaze * self._visible + np.float32(1e-12)

    @cached_property
    def _scene(self) -> Scene:
        if self._outputs.mask is None:
            raise ModelError("this model gives no mask, and so no objects")
        logits = fit(self._outputs.mask, self._grid)
        if self.count == 0:
            return Scene(np.full_like(logits, BACKGROUND), np.zeros(logits.shape, np.uint8), 0)
        if not self._visible.all():
            logits = np.where(self._visible, logits.clip(BACKGROUND + 1), np.float32(BACKGROUND))
        believed = (
            max(int(np.argmax(self.count_probs)), count_regions(logits)) if self._given else 0
        )
        logits, owner = separate(self.count, logits, self._outputs.boxes, believed)
        if owner.any():
            owners = owner[logits > 0]
            prominence = np.bincount(owners, self._gaze[logits > 0]) * np.bincount(owners) ** 0.5
            owner = np.argsort(np.argsort(-prominence)).astype(np.uint8).take(owner)
        if self.count < min(believed, 4):  # fewer were asked for than there are
            logits = np.where(owner < self.count, logits, min(BACKGROUND, -logits.max()))
            owner = owner.clip(max=self.count - 1)
        return Scene(logits, owner, int(owner.max()) + 1)

    @cached_property
    def _maps(self) -> "_FullSize":
        return _FullSize(self._scene, self._photo, self._visible)


@dataclass(frozen=True, eq=False)
class _FullSize:
    """The large arrays that a result shares with its objects, which need not point back at it."""

    scene: Scene
    photo: Photo
    visible_cells: Bools

    @cached_property
    def visible(self) -> Bools | None:
        return self.photo.visible() if self.photo.has_alpha else None

    @cached_property
    def mask(self) -> Floats:
        if not self.scene.objects:
            return np.zeros(self.photo.size[::-1], np.float32)
        mask = self.scene.mask(self.photo.size)
        if self.visible is not None:
            mask *= self.visible
        return mask

    @cached_property
    def owners(self) -> NDArray[np.uint8]:
        return self.scene.owners(self.photo.size)

    @cached_property
    def cutout(self) -> Image.Image:
        return cut_out(self.photo, self.scene.logits, self.visible_cells)
