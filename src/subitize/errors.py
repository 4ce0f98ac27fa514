"""The errors that subitize raises on purpose."""


class PhotoError(ValueError):
    """The input is not a photo that can be read. `cause` says why, without the file's name."""

    def __init__(self, cause: str, name: str | None = None) -> None:
        super().__init__(cause, name)
        self.cause, self.name = cause, name

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}" if self.name else self.cause


class ModelError(RuntimeError):
    """The model file cannot be used, or cannot run on the device that was asked for."""


class DataError(ValueError):
    """Labels or predictions cannot be used. The message names the file and the cause."""
