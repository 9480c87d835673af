"""The record of a lower bound's proof, and its file. docs/proofs.md explains each field."""

import json
import os
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

import numpy as np

from linkmeans.data.arrays import Floats, Ints
from linkmeans.data.files import atomic
from linkmeans.data.ingredients import Ingredient
from linkmeans.data.limits import check_size
from linkmeans.data.metric import metric_factors

FORMAT = "linkmeans certificate"
VERSION = 3  # the latest; a proof without triples is written as 2, which older releases read
MAX_BYTES = 2_000_000_000  # unpacked
MAX_LEAVES = 200_000
MAX_STARS = 5_000_000  # in one leaf
MAX_PART_SIZE = 2_000  # members, under the semidefinite bound
MAX_LEAF_CELLS = 2_000_000_000  # members² + cannot-links, summed over that bound's leaves

File = str | os.PathLike[str] | IO[bytes]

# Each array of the file: its types, narrowest first, and its shape with -1 for any length.
_ARRAYS = {
    "header": (["u1"], (-1,)),
    "labels": (["i8"], (-1,)),
    "column_means": (["f8"], (-1,)),
    "sample_weight": (["f8"], (-1,)),
    "metric": (["f8"], (-1,)),
    "factor": (["f8"], (-1,)),
    "groups": (["i8"], (-1,)),
    "part_sizes": (["i8"], (-1, 9)),
    "members": (["i8"], (-1,)),
    "shares": (["f8"], (-1,)),
    "apart": (["i8"], (-1, 2)),
    "rotation": (["f8"], (-1,)),
    "box": (["f8"], (-1,)),
    "kinds": (["i8"], (-1,)),
    "regions": (["f8"], (-1,)),
    "region_kinds": (["i8"], (-1,)),
    "leaf_sizes": (["i8"], (-1, 12)),
    "decisions": (["i2", "i4", "i8"], (-1, 3)),
    "clique": (["i8"], (-1,)),
    "prices": (["f4", "f8"], (-1,)),
    "stars": (["i2", "i4", "i8"], (-1, 5)),
    "multipliers": (["f8"], (-1,)),
    "group_prices": (["f8"], (-1,)),
    "region_prices": (["f8"], (-1,)),
    "links": (["i4", "i8"], (-1, 2)),
    "axes": (["i1"], (-1,)),
    "cuts": (["f8"], (-1,)),
    "triples": (["i4", "i8"], (-1, 3)),
    "triple_prices": (["f8"], (-1,)),
}
_OPTIONAL = ("factor",)  # Files of any version may lack it.
_FRAME = ("rotation", "box", "kinds", "regions", "region_kinds")
_BOXES = ("group_prices", "region_prices", "links", "axes", "cuts")
_TRIPLES = ("triples", "triple_prices")
_OF_PART = ("members", "shares", "apart", *_FRAME)
_OF_LEAF = ("decisions", "clique", "prices", "stars", "multipliers", *_BOXES, *_TRIPLES)
_COLUMNS = {"part_sizes": (*_OF_PART, "leaves"), "leaf_sizes": _OF_LEAF}
_LACKING = {1: (*_FRAME, *_BOXES, *_TRIPLES), 2: _TRIPLES, 3: ()}  # in each version
_CLAIMS = {
    "uses_sizes": bool,
    "n_clusters": int,
    "sse": float,
    "lower_bound": float,
    "unit": float,
    "reading": dict,
}


def _nothing(name: str) -> np.ndarray:
    """The array ``name`` with no entries, in a type that widens no other."""
    types, shape = _ARRAYS[name]
    return np.empty((0, *shape[1:]), types[0])


def _empty(name: str) -> Callable[[], np.ndarray]:
    return lambda: _nothing(name)


@dataclass(frozen=True, repr=False)
class Leaf:
    """The proof for those clusterings of a part that follow ``decisions``.

    It is a ``clique`` of k + 1 members that must all differ, or else the prices of the part's
    bound. With neither, it claims only the scatter inside the merged members.
    """

    # Two members and whether together; or −1 − a region, a count, and whether it holds more.
    decisions: np.ndarray = field(default_factory=_empty("decisions"))
    clique: np.ndarray = field(default_factory=_empty("clique"))
    # The semidefinite bound.
    prices: np.ndarray = field(default_factory=_empty("prices"))  # a lower triangle
    stars: np.ndarray = field(default_factory=_empty("stars"))  # centre, then rays or -1
    multipliers: np.ndarray = field(default_factory=_empty("multipliers"))
    # The set-partitioning bound.
    group_prices: np.ndarray = field(default_factory=_empty("group_prices"))
    region_prices: np.ndarray = field(default_factory=_empty("region_prices"))
    links: np.ndarray = field(default_factory=_empty("links"))  # cannot-links, in order of use
    axes: np.ndarray = field(default_factory=_empty("axes"))  # of trees of boxes; −1 at their ends
    cuts: np.ndarray = field(default_factory=_empty("cuts"))  # where split, or the price of load
    triples: np.ndarray = field(default_factory=_empty("triples"))  # of groups
    triple_prices: np.ndarray = field(default_factory=_empty("triple_prices"))

    @property
    def nbytes(self) -> int:
        return sum(getattr(self, name).nbytes for name in _OF_LEAF)


@dataclass(frozen=True, repr=False)
class Part:
    """Some of the groups, bounded as a problem of their own."""

    members: Ints  # groups
    shares: Floats  # how much of each member's weight the part holds
    apart: Ints  # (e, 2) cannot-links, as places among the members
    leaves: list[Leaf]
    # The set-partitioning bound's frame, flattened. Without it, the bound is the semidefinite one.
    rotation: np.ndarray = field(default_factory=_empty("rotation"))  # (d, r)
    box: np.ndarray = field(default_factory=_empty("box"))  # (2, r) around all centres
    kinds: np.ndarray = field(default_factory=_empty("kinds"))  # each cluster's tree of boxes
    regions: np.ndarray = field(default_factory=_empty("regions"))  # (regions, 2, r)
    region_kinds: np.ndarray = field(default_factory=_empty("region_kinds"))  # −1 counts all


@dataclass(frozen=True, repr=False)
class Certificate:
    """A clustering, and a proof that none has an SSE below ``lower_bound``.

    ``linkmeans.validation.verify_certificate`` rechecks it. It holds no rows of the data, but its
    prices are derived from their distances, so share it only with those who may see the data.

    Attributes
    ----------
    n_clusters, sse, lower_bound : int, float, float
        What it claims.
    labels : ndarray of shape (n_rows,)
        The clustering. The manual's page on proofs explains the other fields.

    Examples
    --------
    >>> from linkmeans import Problem, solve
    >>> certificate = solve(Problem([[0], [2], [10]], 2), "exact").certificate
    >>> certificate.sse, round(certificate.lower_bound, 2)
    (2.0, 2.0)
    """

    n_clusters: int
    sse: float
    lower_bound: float
    labels: Ints  # (n,)
    column_means: Floats  # (d,) to recognise the data
    sample_weight: Floats | None  # (n,)
    metric: Floats | None  # (d, d)
    groups: Ints  # (n,) rows of one group share a cluster in every valid clustering
    unit: float  # of the prices and multipliers, as an SSE
    parts: list[Part]
    # The command line's options, as JSON values. They serve as a hint, and prove nothing.
    reading: dict[str, Any] = field(default_factory=dict)
    uses_sizes: bool = False  # whether the bound rests on the problem's size limits
    # (d, d) L, with metric = LLᵀ, to whose coordinates the rotations apply. It is not unique, so
    # the file records it. None stands for the one that this machine computes.
    factor: Floats | None = None

    def __repr__(self) -> str:
        return f"<Certificate of {self.lower_bound:.8g} <= optimum <= {self.sse:.8g}>"

    def ignores(self, ingredients: Ingredient) -> str | None:
        """Which of a problem's constraints the bound leaves out, in words.

        Parameters
        ----------
        ingredients : Ingredient
            Those of the problem.

        Returns
        -------
        str or None
        """
        kinds = [Ingredient.SIDE_CONSTRAINTS]
        if not self.uses_sizes:
            kinds.insert(0, Ingredient.SIZE_LIMITS)
        return " and ".join(kind.describe() for kind in kinds if kind in ingredients) or None

    def save(self, file: File) -> None:
        """Write a numpy ``.npz`` archive, under exactly the name given, whole or not at all.

        Parameters
        ----------
        file : path or binary file
            Where to write it.
        """
        if isinstance(file, str | os.PathLike):
            with atomic(os.fspath(file)) as scratch:
                self._write(scratch)
        else:
            self._write(file)

    def _write(self, file: File) -> None:
        leaves = [leaf for part in self.parts for leaf in part.leaves]
        version = 3 if any(len(leaf.triples) for leaf in leaves) else 2
        header = {"format": FORMAT, "version": version}
        header |= {name: kind(getattr(self, name)) for name, kind in _CLAIMS.items()}
        arrays = {
            "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
            **_join(self.parts, _OF_PART),
            **_join(leaves, _OF_LEAF),
            "part_sizes": _sizes(self.parts, _present(_COLUMNS["part_sizes"], version)),
            "leaf_sizes": _sizes(leaves, _present(_COLUMNS["leaf_sizes"], version)),
        }
        if self.metric is not None and self.factor is None:
            arrays["factor"] = metric_factors(self.metric[None]).ravel()
        for name in _ARRAYS.keys() - arrays.keys():
            value = getattr(self, name)
            arrays[name] = _nothing(name) if value is None else value.ravel()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in _present(_ARRAYS, version):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, arrays[name], allow_pickle=False)

    @classmethod
    def load(cls, file: File) -> "Certificate":
        """Read a certificate, running nothing from it. A damaged one raises ``ValueError``.

        Parameters
        ----------
        file : path or binary file
            What `save` wrote.

        Returns
        -------
        Certificate
        """
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
                check_size("Its unpacked size in bytes", size, MAX_BYTES, "")
                version, claims = _read_header(_read_array(archive, "header"))
                arrays = _read_arrays(archive, version)
            square = (len(arrays["column_means"]),) * 2
            weights, metric, factor = arrays["sample_weight"], arrays["metric"], arrays["factor"]
            return cls(
                **claims,
                labels=arrays["labels"],
                column_means=arrays["column_means"],
                groups=arrays["groups"],
                sample_weight=weights if len(weights) else None,
                metric=metric.reshape(square) if len(metric) else None,
                factor=factor.reshape(square) if len(factor) else None,
                parts=_read_parts(arrays),
            )
        except (FileNotFoundError, PermissionError):
            raise
        # Damage surfaces in zipfile, zlib, json and numpy under many types.
        except Exception as error:
            raise ValueError(f"The certificate cannot be read. {error}".strip()) from None


def _present(names: Iterable[str], version: int) -> tuple[str, ...]:
    return tuple(name for name in names if name not in _LACKING[version])


def _join(records: list[Any], names: tuple[str, ...]) -> dict[str, np.ndarray]:
    return {
        name: np.concatenate([_nothing(name), *(getattr(record, name) for record in records)])
        for name in names
    }


def _sizes(records: list[Any], names: tuple[str, ...]) -> Ints:
    sizes = [[len(getattr(record, name)) for name in names] for record in records]
    return np.array(sizes, np.int64).reshape(-1, len(names))


def _read_array(archive: zipfile.ZipFile, name: str, fewer_columns: int = 0) -> np.ndarray:
    if name in _OPTIONAL and f"{name}.npy" not in archive.namelist():
        return _nothing(name)
    listed = archive.getinfo(f"{name}.npy")
    # zipfile unpacks the other methods without regard to the size that the archive declares.
    if listed.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"Its array {name} is packed by an unknown method.")
    with archive.open(listed) as entry:
        array = np.lib.format.read_array(entry, allow_pickle=False)
    types, shape = _ARRAYS[name]
    shaped = array.ndim == len(shape) and array.shape[1:] == tuple(
        size - fewer_columns for size in shape[1:]
    )
    if not shaped or array.dtype.str[1:] not in types:
        raise ValueError(f"Its array {name} has the wrong type or shape.")
    return array


def _read_arrays(archive: zipfile.ZipFile, version: int) -> dict[str, np.ndarray]:
    """As those of the latest version. What this ``version`` lacks is empty."""
    arrays = {name: _nothing(name) for name in _LACKING[version]}
    for name, columns in _COLUMNS.items():
        present = np.isin(columns, _present(columns, version))
        sizes = _read_array(archive, name, fewer_columns=int((~present).sum()))
        arrays[name] = np.zeros((len(sizes), len(columns)), np.int64)
        arrays[name][:, present] = sizes
    return arrays | {name: _read_array(archive, name) for name in _ARRAYS if name not in arrays}


def _read_header(text: np.ndarray) -> tuple[int, dict[str, Any]]:
    """The version and the claims."""
    check_size("The size of its header", text.nbytes, MAX_BYTES // 100, "")
    header = json.loads(text.tobytes())
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("It was not written by linkmeans.")
    if header.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"It has format version {header.get('version')!r:.20}, and this release reads versions "
            f"up to {VERSION}. Upgrade linkmeans."
        )
    if header["version"] == 1:
        header["uses_sizes"] = False
    for name, kind in _CLAIMS.items():
        if not isinstance(header.get(name), kind):
            raise ValueError(f"Its header has no valid {name}.")
    return header["version"], {name: header[name] for name in _CLAIMS}


def _read_parts(arrays: dict[str, np.ndarray]) -> list[Part]:
    part_sizes, leaf_sizes = arrays["part_sizes"], arrays["leaf_sizes"]
    check_size("Its number of leaves", max(len(part_sizes), len(leaf_sizes)), MAX_LEAVES, "")
    n_stars = leaf_sizes[:, _OF_LEAF.index("stars")].max(initial=0)
    check_size("Its most stars in one leaf", n_stars, MAX_STARS, "")
    leaves = iter([Leaf(*fields) for fields in _split(arrays, _OF_LEAF, leaf_sizes)])
    parts = [
        Part(members, shares, apart, list(islice(leaves, count)), *frame)
        for (members, shares, apart, *frame), count in zip(
            _split(arrays, _OF_PART, part_sizes), part_sizes[:, -1].tolist(), strict=True
        )
    ]
    dense = [part for part in parts if not len(part.box)]  # under the semidefinite bound
    largest = max((len(part.members) for part in dense), default=0)
    check_size("The size of its largest part", largest, MAX_PART_SIZE, "")
    cells = sum(len(part.leaves) * (len(part.members) ** 2 + len(part.apart)) for part in dense)
    check_size("The number of cells in its leaves", cells, MAX_LEAF_CELLS, "")
    return parts


def _split(arrays: dict[str, np.ndarray], names: tuple[str, ...], sizes: Ints) -> list[Any]:
    """The inverse of ``_join``: each record's arrays."""
    columns = []
    for name, lengths in zip(names, sizes.T, strict=False):
        if (lengths < 0).any() or sum(lengths.tolist()) != len(arrays[name]):
            raise ValueError(f"Its array {name} has the wrong length.")
        columns.append(np.split(arrays[name], np.cumsum(lengths))[:-1])
    return list(zip(*columns, strict=True))
