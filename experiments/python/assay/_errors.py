"""The exceptions that the engine's errors become."""


class Error(Exception):
    """The base of Assay's own exceptions. The message is fit to show to a user."""

    __module__ = "assay"


class InputError(Error, ValueError):
    """A model, a sample, a file or an option is wrong or unsupported."""

    __module__ = "assay"
