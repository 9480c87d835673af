from . import models as models
from . import reporting as reporting
from . import validation as validation
from .algorithms.diagnostics.choosing_k import choose_k as choose_k
from .algorithms.exemplars.coherence import remove_conflicts as remove_conflicts
from .algorithms.exemplars.propagation import propagate as propagate
from .algorithms.exemplars.selectors import ambiguousness as ambiguousness
from .algorithms.exemplars.selectors import find_exemplars as find_exemplars
from .algorithms.solve import solve as solve
from .data.constraints import Constraints as Constraints
from .data.datasets import load_dataset as load_dataset
from .data.errors import InfeasibleConstraintsError as InfeasibleConstraintsError
from .data.errors import Interrupted as Interrupted
from .data.errors import NoClusteringFoundError as NoClusteringFoundError
from .data.io.inputs import read_files as read_files
from .data.k_choice import KChoice as KChoice
from .data.problem import Problem as Problem
from .data.result import Result as Result
from .estimators.exemplar import ExemplarClustering as ExemplarClustering
from .estimators.fuzzy import ConstrainedFuzzyCMeans as ConstrainedFuzzyCMeans
from .estimators.kmeans import ConstrainedKMeans as ConstrainedKMeans
from .estimators.metrics import MMC as MMC
from .estimators.metrics import RCA as RCA
from .estimators.mixture import ConstrainedGaussianMixture as ConstrainedGaussianMixture
from .estimators.mpckmeans import MPCKMeans as MPCKMeans
from .estimators.saved_model import SavedModel as SavedModel

__version__: str
