"""Sales territories of equal workload, on both sides of the date line."""

import numpy as np
import pandas as pd

from linkmeans import ConstrainedKMeans, Constraints, reporting

# 300 made-up customers around four towns of very different sizes.
rng = np.random.default_rng(0)
towns = np.array([[-16.5, 179.5], [-16.8, 180.4], [-17.5, 179.2], [-17.5, 180.1]])
places = rng.normal(np.repeat(towns, [50, 30, 70, 150], axis=0), 0.22)
customers = pd.DataFrame(
    {
        "latitude": places[:, 0],
        "longitude": (places[:, 1] + 180) % 360 - 180,
        "hours": rng.lognormal(1, 0.7, len(places)).round(1),  # of work each month
    },
    index=[f"C{number:03}" for number in range(len(places))],
)

# Branches of one firm keep one representative, and rivals never share one.
links = Constraints(
    customers.index,
    must_link=[("C010", "C055"), ("C090", "C160"), ("C200", "C201")],
    cannot_link=[("C210", "C211"), ("C100", "C101")],
)

X = customers[["latitude", "longitude"]]
model = ConstrainedKMeans(6, metric="geographic", balance=5, random_state=0)
# As weights too, the hours keep busy customers near their centre, and the territories in one piece.
model.fit(X, sample_load=customers["hours"], sample_weight=customers["hours"], constraints=links)

territories = pd.DataFrame(model.cluster_centers_, columns=X.columns)
territories["customers"] = np.bincount(model.labels_)
territories["hours"] = hours = np.bincount(model.labels_, customers["hours"])
print(territories.round(2))
is_even = all(abs(hours / hours.mean() - 1) <= 0.05)
print("Every territory is within 5% of the mean workload:", is_even)

reporting.write_report("territories.html", model, X, title="Six territories of equal workload")
print("The map is in territories.html.")
