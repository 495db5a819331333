"""The failures of input, I/O and devices. Each message names the source and the cause."""


class Error(Exception):
    """The base of Frameloom's failures. Bad arguments raise ValueError or TypeError instead."""


class IoError(Error):
    """A source could not be opened or read, or changed while it was open."""


class DataError(Error):
    """A project is damaged or cannot take a change, or rows that were to join it are at fault."""


class MediaError(Error):
    """A source's content is damaged, unsupported or unfit for the request."""


class ShapeError(MediaError, ValueError):
    """Frames or samples that would share one tensor differ in size."""


class DeviceError(Error):
    """A GPU is missing or failed."""
