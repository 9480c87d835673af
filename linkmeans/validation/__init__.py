"""Checks of the package's answers: enumeration, certificates, indices and the papers' tables."""

from linkmeans._lazy import lazy_names

_HOMES = {
    "enumerate_optimum": "enumeration",
    "Certificate": "verification",
    "InvalidCertificateError": "checker",
    "grade_labels": "grading",
    "verify_certificate": "verification",
    "cross_check": "agreement",
    "compare_solvers": "backends",
    "adjusted_rand": "indices",
    "friedman_aligned_ranks": "indices",
    "greedy_accuracy": "indices",
    "hubert": "indices",
    "majority_share": "indices",
    "matched_accuracy": "indices",
    "mirkin": "indices",
    "purity": "indices",
    "rand": "indices",
    "published_table": "published",
    "xia_counts": "published",
    "reproduce_wang": "reproduction.wang",
    "reproduce_xia": "reproduction.xia",
    "sample_items": "samplers",
    "sample_labels": "samplers",
    "sample_pairs": "samplers",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
