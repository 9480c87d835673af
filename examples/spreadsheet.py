"""Cluster a messy table, find the wrong pair, and write report.html and clusters.png."""

from pathlib import Path

from linkmeans import ConstrainedKMeans, read_files, reporting

here = Path(__file__).parent
tiles = read_files(here / "tiles.csv", here / "pairs.csv", id="name", standardize=True)
print(*tiles.account(), sep="\n")

model = ConstrainedKMeans(3, random_state=0).fit(tiles.X, constraints=tiles.constraints)

costs = reporting.link_costs(model, tiles.X)
print("Check this pair first:", " and ".join(map(tiles.name, costs[0].rows)))

# With table=, the clusters are described in the file's own names and units.
reporting.write_report("report.html", model, tiles.X, table=tiles, costs=costs)
reporting.plot_clusters(model, tiles.X, costs=costs[:1]).figure.savefig("clusters.png")
