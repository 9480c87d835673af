"""Write shops.csv and new_shops.csv: generated shops of four types, with categories and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(1)
# Floor area, visitors a day and mean basket of each type of shop, and where it usually stands.
means = np.array([[40, 900, 6], [350, 1100, 24], [1200, 1600, 62], [120, 200, 70]])
places = np.array(["station", "high street", "retail park", "high street"])

types = rng.permutation(np.arange(84) % 4)
values = rng.normal(means[types], means[types] * 0.08 + [5, 40, 1])
shops = pd.DataFrame(values.round().astype(int), columns=["area", "visitors", "basket"])
shops = shops.astype("Int64").mask(rng.random(shops.shape) < 0.02)
shops.insert(0, "shop", [f"Shop {number}" for number in range(101, 185)])
shops["place"] = places[types]

folder = Path(__file__).parent
shops[:80].to_csv(folder / "shops.csv", index=False)
new = shops[80:].assign(manager=["Ada", "Ben", "Cleo", "Dev"])
new.loc[82, "visitors"] = None
new[["shop", "manager", "place", "basket", "visitors", "area"]].to_csv(
    folder / "new_shops.csv", index=False
)
