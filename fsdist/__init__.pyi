from .analysis.calibration import calibrate as calibrate
from .analysis.evaluation import evaluate as evaluate
from .analysis.export import export as export
from .analysis.query import query as query
from .errors import FsdistError as FsdistError
from .errors import ScanError as ScanError
from .jobs.detection import detect as detect
from .jobs.extraction import extract as extract
from .jobs.features import features as features
from .jobs.screening import screen as screen
from .jobs.training import train as train
from .oct.assessment import assess as assess
from .oct.extraction import extract_prints as extract_prints
from .prints.features import print_features as print_features
from .prints.nfiq import nfiq as nfiq
from .prints.pores import find_pores as find_pores
from .profile.scanner import Scanner as Scanner
from .store.results import open_results as open_results

__version__: str
