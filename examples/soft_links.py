"""Hard links that contradict each other are refused. As soft links, the weakest gives way."""

from sklearn.datasets import load_iris

from linkmeans import ConstrainedKMeans, InfeasibleConstraintsError

X = load_iris().data
model = ConstrainedKMeans(3, random_state=0)

try:
    model.fit(X, must_link=[(0, 1), (1, 120)], cannot_link=[(0, 120)])
except InfeasibleConstraintsError as error:
    print(error)

model.fit(X, must_link=[(0, 1)], soft_must_link=[(1, 120, 1.0)], soft_cannot_link=[(0, 120, 1.0)])
print("Broken:", model.broken_soft_links_)
