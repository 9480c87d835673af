"""Cluster a messy table, find the wrong pair, and write report.html and clusters.png."""

from pathlib import Path

from linkmeans import ConstrainedKMeans, read_files, reporting

here = Path(__file__).parent
tiles = read_files(here / "tiles.csv", here / "pairs.csv", id="name", standardize=True)
print(*tiles.account(), sep="\n")

model = ConstrainedKMeans(3, random_state=0).fit(tiles.X, constraints=tiles.constraints)
problem, result = tiles.problem(3), model.result_

costs = reporting.link_costs(problem, result)
print("Check this pair first:", " and ".join(map(tiles.name, costs[0].rows)))

reporting.write_report(
    "report.html", problem, result, columns=tiles.columns, name=tiles.name, costs=costs
)
reporting.plot_clusters(problem, result, costs=costs[:1]).figure.savefig("clusters.png")
