"""What a client sends, and the job that it stands for."""

from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from subitize.jobs import Crop, Cut, Detect
from subitize.model import Quality
from subitize.options import Format, Shape

MOST_SIZES = 16

_Commas = BeforeValidator(lambda values: [p.strip() for v in values for p in str(v).split(",")])
_Picture = Literal["mask", "overlay", "gaze", "objects", "preview", "labels"]


class PhotoForm(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    file: UploadFile
    """The photo: JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF."""
    quality: Quality = "balanced"
    count: int | None = Field(None, ge=1, le=4)
    """Take this many of the most prominent things, whatever the model counts; 4 is four or more."""


class DetectForm(PhotoForm):
    save: Annotated[list[_Picture], _Commas] = []
    """Pictures to return in `files`. `preview` is the upright photo at up to 1600 pixels, and
    `labels` is each of its pixels' object number, or 0."""

    def job(self) -> Detect:
        return Detect(count=self.count, save=tuple(self.save))


class CutForm(PhotoForm):
    quality: Quality = "best"
    format: Format = "png"
    background: str | None = None
    """A CSS colour, or `blur`. Transparent by default."""
    background_file: UploadFile | None = None
    """A photo to put behind the subject."""
    trim: bool = False
    """Cut the picture down to the subject."""
    margin: float = Field(0, ge=0, le=10)
    """With `trim`, room to leave, as a share of the subject's longer side."""
    each: bool = False
    """Answer with a ZIP that holds one file for each object."""
    object: int | None = Field(None, ge=1)
    """Keep only the Nth most prominent object."""
    mask_only: bool = False
    """Answer with the refined alpha as a grey picture."""
    at_least_one: bool = False
    """Cut out the best candidate even if nothing stands out."""

    def job(self) -> Cut:
        options = self.model_dump(exclude={"file", "quality", "background_file"})
        if self.background_file and self.background_file.filename:
            if self.background:
                raise ValueError("give background or background_file, not both")
            options["background"] = self.background_file.file.read()
        return Cut(**options)


class CropForm(PhotoForm):
    size: Annotated[list[str], _Commas] = Field(
        min_length=1, max_length=MOST_SIZES, examples=[["16:9"]]
    )
    """Ratios such as `16:9`, or sizes to scale to such as `400x300`. Several give a ZIP."""
    zoom: bool = False
    """Crop as close to the objects as the margin allows."""
    margin: float | None = Field(None, ge=0, le=10)
    """With `zoom`, room to leave, as a share of the objects' longer side; 0.1 by default."""
    format: Format | None = None
    as_json: bool = Field(False, alias="json")
    """Answer with the boxes, and no picture."""

    def job(self) -> Crop:
        shapes = Shape.parse_all(self.size)
        return Crop(
            count=self.count, shapes=shapes, zoom=self.zoom, margin=self.margin, format=self.format
        )
