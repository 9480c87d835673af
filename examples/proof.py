"""Prove a clustering optimal, and check the proof in two independent ways."""

from math import isclose

from sklearn.datasets import load_iris

from linkmeans import ConstrainedKMeans, Problem
from linkmeans.validation import enumerate_optimum, verify_certificate

X = load_iris().data[::10]
links = {"must_link": [(0, 1)], "cannot_link": [(5, 6), (10, 11)]}

model = ConstrainedKMeans(3, method="exact", random_state=0).fit(X, **links)
print(f"SSE {model.inertia_:.4f} is {model.status_}")

problem = Problem(X, 3, **links)
print(f"Rechecked lower bound: {verify_certificate(problem, model.certificate_).lower_bound:.4f}")
print("Enumeration agrees:", isclose(enumerate_optimum(problem).sse, model.inertia_))
