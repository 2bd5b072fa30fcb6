from .stages import nfiq as nfiq
