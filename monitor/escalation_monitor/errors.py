"""The errors that users can mend. Each prints as one line, without a traceback."""


class EscalationError(Exception):
    """Root of every error that this project raises on purpose."""


class AudioError(EscalationError):
    """Audio cannot be read or used."""


class ModelError(EscalationError):
    """A model is missing, damaged, or needs something that is not installed."""


class ConfigError(EscalationError):
    """A setting is wrong or cannot be met."""


class DataError(EscalationError):
    """A corpus, manifest, label file or recipe cannot be used."""
