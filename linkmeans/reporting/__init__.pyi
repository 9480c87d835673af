from .plots import plot_clusters as plot_clusters
from .plots import plot_convergence as plot_convergence
from .plots import plot_link_costs as plot_link_costs
from .plots import plot_profiles as plot_profiles
from .report import link_costs as link_costs
from .report import write_report as write_report
