from .cluster_plot import plot_clusters as plot_clusters
from .costly_links import link_costs as link_costs
from .costly_links import plot_link_costs as plot_link_costs
from .limits import limit_cost as limit_cost
from .plots import plot_convergence as plot_convergence
from .plots import plot_k_choice as plot_k_choice
from .plots import plot_profiles as plot_profiles
from .report import write_report as write_report
