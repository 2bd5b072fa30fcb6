"""The errors that users see. Each message says what is wrong, where, and what to do."""


class FsdistError(ValueError):
    """The job cannot run at all. Commands print the message and exit with status 2."""


class ScanError(FsdistError):
    """One scan cannot be used. In a batch it becomes a failed row, and the rest go on."""


class DamagedData(ScanError):
    """Stored bytes are missing or fail their checksum."""


class SourceChanged(DamagedData):
    """The file of a scan that was ingested in place has changed, or is gone."""
