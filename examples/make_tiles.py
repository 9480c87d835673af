"""Write tiles.csv and pairs.csv: generated lab results, saved as untidily as real ones are.

Sixty ceramic tiles come from three kilns. One of the known pairs is wrong, on purpose.
"""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(4)
# Mass, thickness, water uptake and hardness of each kiln's tiles.
means = np.array([[1180, 8.2, 3.0, 6.4], [1290, 9.4, 5.6, 5.9], [1240, 8.7, 8.4, 4.8]])
kilns = rng.permutation(np.arange(60) % 3)
values = rng.normal(means[kilns], [70, 0.35, 0.9, 0.3])
glazes = ["Céladon", "Ochre", "Slate", "Écru", "Cobalt", "Umber"]
names = [f"{rng.choice(glazes)} {number:03}" for number in range(1, 61)]
known = {int(row): "ABC"[kiln] for kiln in range(3) for row in np.flatnonzero(kilns == kiln)[:2]}

lines = ["Tile tests, spring batch;;;;;;", ";;;;;;"]
lines.append("No.;Name ;Mass (g);Thickness (mm);Water uptake (%);Hardness;Kiln")
for row, (mass, *rest) in enumerate(values):
    cells = [f"{mass:.0f}", *(f"{value:.1f}".replace(".", ",") for value in rest)]
    lines.append(";".join([str(row + 1), names[row], *cells, known.get(row, "")]))
lines.insert(33, ";;;;;;")
lines.append(f";Total;{values[:, 0].round().sum():.0f};;;;")

a, b, c = (np.flatnonzero(kilns == kiln) for kiln in range(3))
pairs = [
    (a[3], a[7], "must"),
    (a[7], a[12], "must"),
    (b[4], b[9], "Must"),
    (a[12], c[5], "must"),  # the wrong one
    (c[8], c[14], "must"),
    (a[5], b[6], "cannot"),
    (b[11], c[10], "Cannot"),
]

folder = Path(__file__).parent
(folder / "tiles.csv").write_text("\n".join(lines) + "\n", encoding="utf-8-sig")
rows = ["a,b,kind", *(f"{names[first]},{names[second]},{kind}" for first, second, kind in pairs)]
(folder / "pairs.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
