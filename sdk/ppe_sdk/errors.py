"""Every error that the product raises on purpose."""


class PPEError(Exception):
    """The base of all errors here. The message names the cause and, where there is one, the fix."""

    item: int | None = None
    """In a call that takes a list, the place of the picture, face or text at fault."""


class InputError(PPEError, ValueError):
    """A text, picture, latent or option that cannot be used."""


class NoFaceError(InputError):
    """A picture in which no face was found."""


class FaceTooSmallError(InputError):
    """A face with too few pixels to edit."""


class FaceIndexError(InputError):
    """A face number that the picture does not have."""


class EditFailedError(InputError):
    """An edit that this picture does not allow, such as a hair colour under a hat."""


class UnclearEditError(InputError):
    """A text that is not a clear request to change a face, or that does not say which face of several."""


class ModelError(PPEError):
    """A checkpoint or trained file that is missing, damaged, unsupported or made for another network."""


class BundleError(PPEError):
    """A bundle that is missing, damaged, too new, or lacks a part that the call needs."""


class BackendError(PPEError):
    """A runtime that is not installed, cannot run here, or gives wrong results."""


class OutputError(PPEError):
    """A file that cannot be written."""


class ServerError(PPEError):
    """A server that cannot be started or reached, refuses the token, or does not answer in time."""


class BusyError(ServerError):
    """A server whose queue stayed full until the deadline."""
