"""A clustering that is kept to label later rows."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from linkmeans.algorithms.guided.network import Network
from linkmeans.algorithms.methods import methods_of
from linkmeans.data.arrays import Ints
from linkmeans.data.io.directions import check_directions
from linkmeans.data.io.encoding import Encoding
from linkmeans.data.io.model_file import read_model_file, write_model_file
from linkmeans.data.io.new_rows import FrameSheet, read_new_rows, with_date_formats
from linkmeans.data.io.places import check_places, expect_places
from linkmeans.data.io.sheet import Sheet
from linkmeans.data.io.source import Source
from linkmeans.data.matrices import check_values
from linkmeans.data.named_metrics import metric_name
from linkmeans.data.prediction import Centres, cheapest_clusters
from linkmeans.data.result import Result
from linkmeans.estimators.saved_clusters import Clusters, clusters_from_json, clusters_to_json

if TYPE_CHECKING:
    from linkmeans.data.io.inputs import Inputs

SAVED_METHODS = (*methods_of("ConstrainedKMeans"), "mixture", "guided")


@dataclass(frozen=True)
class SavedModel:
    """The way from a table's columns to its clusters, without any of its rows.

    Attributes
    ----------
    method : str
        The method that was fitted.
    columns : list of str
        The columns that new rows need.
    label_names : list of str
        For each cluster, the value of the labels column that it holds, or "".

    Examples
    --------
    >>> import pandas as pd
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from linkmeans import SavedModel, read_files, solve
    >>> with TemporaryDirectory() as folder:
    ...     table, file = Path(folder, "trees.csv"), Path(folder, "trees.json")
    ...     _ = table.write_text("height,girth\\n2.5,0.2\\n3.0,0.1\\n21.5,2.9\\n24.0,2.2\\n")
    ...     trees = read_files(table, standardize=True)
    ...     SavedModel.of(trees, solve(trees.problem(2), random_state=0)).save(file)
    ...     model = SavedModel.load(file)
    >>> model.predict(pd.DataFrame({"girth": [2.5, 0.3], "height": [19, 4]})).tolist()
    [1, 0]
    """

    method: str
    encoding: Encoding
    has_header: bool  # without one, columns are known by their positions
    clusters: Clusters
    label_names: list[str]
    n_table_columns: int | None = None  # of a table without a header, used or not

    @property
    def columns(self) -> list[str]:
        """The columns that new rows need."""
        return self.encoding.columns

    @property
    def n_clusters(self) -> int:
        """The number of clusters, k."""
        return len(self.label_names)

    @classmethod
    def of(cls, inputs: "Inputs", result: Result) -> "SavedModel":
        """Make the model of a clustering.

        Parameters
        ----------
        inputs : Inputs
            The table, as `read_files` gave it.
        result : Result
            Its clustering, by a k-means method, the mixture or the guided method.

        Returns
        -------
        SavedModel
        """
        check_can_be_saved(result.method)
        check_distinct_columns(inputs.columns)
        if (len(result.labels), result.centers.shape[1]) != inputs.X.shape:
            raise ValueError("result is not a clustering of these inputs.")
        if metric_name(result.metric) not in (None, inputs.source.metric):
            raise ValueError(
                f'Pass metric="{result.metric}" to read_files, which checks the table.'
            )
        clusters = _clusters_of(result)
        names = inputs.label_names(result.labels, len(result.centers))
        has_header = inputs.sheet.has_header
        n_table_columns = None if has_header else inputs.sheet.columns[-1] + 1
        return cls(result.method, inputs.encoding, has_header, clusters, names, n_table_columns)

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, whole or not at all.

        Parameters
        ----------
        path : str or Path
            A new file, or an earlier model. No other file is replaced.
        """
        content: dict[str, Any] = {
            "method": self.method,
            "has_header": self.has_header,
            "encoding": self.encoding.to_json(),
            "label_names": self.label_names,
            "clusters": clusters_to_json(self.clusters),
        }
        if not self.has_header:
            content["n_table_columns"] = self.n_table_columns
        write_model_file(Path(path), content)

    @classmethod
    def load(cls, path: str | Path) -> "SavedModel":
        """Read a model, running nothing from its file.

        Parameters
        ----------
        path : str or Path
            A file of `save`, or of ``linkmeans cluster --save-model``.

        Returns
        -------
        SavedModel

        Raises
        ------
        ValueError
            If the file is damaged, is no model, or needs a later release.
        """
        return read_model_file(Path(path), cls._from_json)

    @classmethod
    def _from_json(cls, content: Any) -> "SavedModel":
        match content:
            case {"method": str(method), "has_header": bool(has_header), "label_names": [_, *_]}:
                names = content["label_names"]
            case _:
                raise ValueError("it needs a 'method', a flag 'has_header' and 'label_names'")
        if not all(isinstance(name, str) for name in names):
            raise ValueError("its 'label_names' must be text")
        encoding = Encoding.from_json(content.get("encoding"))
        n_features = len(encoding.fill_values)
        clusters = clusters_from_json(content.get("clusters"), len(names), n_features)
        n_table_columns = None if has_header else content.get("n_table_columns")
        if not has_header and not isinstance(n_table_columns, int):
            raise ValueError("without a header it needs 'n_table_columns'")
        return cls(method, encoding, has_header, clusters, names, n_table_columns)

    def predict(self, data: str | Path | pd.DataFrame, **options: Any) -> Ints:
        """Label each row by itself, as the fitted estimator's ``predict`` does.

        Parameters
        ----------
        data : str, Path or DataFrame
            A table with the model's `columns` in any order, and perhaps others.
        **options
            ``fill_missing`` and ``date_format``, and for a file the other reading options of
            ``linkmeans predict``, as `read_files` takes them.

        Returns
        -------
        ndarray of shape (n_rows,)
            The clusters, counting from 0.
        """
        if isinstance(data, str | Path):
            source = Source.from_keywords(data=data, **options)
            return self.label(self.read(source), source)
        if not isinstance(data, pd.DataFrame):
            raise ValueError(f"predict takes a file or a data frame, not a {type(data).__name__}.")
        if for_files := sorted(options.keys() - {"fill_missing", "date_format"}):
            raise ValueError(f"{for_files[0]} does not apply to a data frame.")
        source = Source.from_keywords(data="", **options)
        return self.label(FrameSheet(data, self.has_header), source)

    def read(self, source: Source) -> Sheet:
        """The first step of `predict`: the rows of a file."""
        return read_new_rows(source, self.encoding, self.has_header)

    def label(self, sheet: Sheet, source: Source) -> Ints:
        """The second step of `predict`: their clusters."""
        if self.n_table_columns is not None and sheet.columns[-1] >= self.n_table_columns:
            raise ValueError(
                f"{sheet.path} has {sheet.columns[-1] + 1} columns, and the table that was "
                f"clustered had {self.n_table_columns}. Without a header it is unclear which are "
                "new. Remove those."
            )
        metric = metric_name(self.clusters.metric) if isinstance(self.clusters, Centres) else None
        if metric == "geographic":
            expect_places(sheet, source)
        encoding = with_date_formats(self.encoding, sheet, source.date_format)
        X = encoding.apply(sheet, source.fill_missing)
        check_values(X)
        if metric == "geographic":
            check_places(sheet, encoding.find_columns(sheet), X)
        if metric == "cosine":
            check_directions(sheet, X)
        if isinstance(self.clusters, Centres):
            return self.clusters.labels(X)
        return cheapest_clusters(self.clusters.costs, X, self.n_clusters)


def _clusters_of(result: Result) -> Clusters:
    if result.method == "mixture":
        return result.model.mixture
    if result.method == "guided" and isinstance(result.model.rule, Network):
        return result.model.rule.on_all_columns(result.centers.shape[1])
    return Centres.of(result)


def check_can_be_saved(method: str) -> None:
    """Refuse a method whose clusters a model file cannot hold."""
    if method not in SAVED_METHODS:
        raise ValueError(
            f"The method {method} gives no model to save. These do: {', '.join(SAVED_METHODS)}."
        )


def check_distinct_columns(columns: list[str]) -> None:
    """Refuse names by which the columns of new rows could not be found."""
    repeated = [name for name, count in Counter(columns).items() if count > 1]
    if repeated:
        raise ValueError(
            f"Several columns are called {repeated[0]!r}. A saved model finds its columns by "
            "name, so give each a name of its own."
        )
