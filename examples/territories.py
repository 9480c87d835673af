"""Sales territories of equal workload, on both sides of the date line."""

import numpy as np
import pandas as pd

from linkmeans import ConstrainedKMeans, Constraints, reporting

# 300 made-up customers around four towns of very different sizes.
rng = np.random.default_rng(0)
towns = np.array([[-16.4, 179.4], [-16.8, -179.9], [-17.8, 177.6], [-18.1, 178.4]])
places = rng.normal(np.repeat(towns, [50, 30, 70, 150], axis=0), 0.18)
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
model.fit(X, sample_load=customers["hours"], constraints=links)

territories = pd.DataFrame(model.cluster_centers_, columns=X.columns)
territories["customers"] = np.bincount(model.labels_)
territories["hours"] = hours = np.bincount(model.labels_, customers["hours"])
print(territories.round(2))
print(
    "Every territory is within 5% of the mean workload:", all(abs(hours / hours.mean() - 1) <= 0.05)
)

reporting.write_report("territories.html", model, X, title="Six territories of equal workload")
print("The map is in territories.html.")
