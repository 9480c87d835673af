"""The sections of the report that say what each cluster is."""

from functools import partial
from math import ceil

import numpy as np

from linkmeans.algorithms.diagnostics.cluster_sizes import sizes, total_loads, total_weights
from linkmeans.algorithms.diagnostics.typical_rows import (
    BORDER_RATIO,
    ClusterRows,
    rows_to_search,
    typical_and_borderline,
)
from linkmeans.data.arrays import Ints
from linkmeans.data.geography import to_space
from linkmeans.data.problem import Problem
from linkmeans.data.result import Result
from linkmeans.data.wording import counted
from linkmeans.reporting import drawing, page
from linkmeans.reporting.formatting import LONGEST_NAME, number, percent, place, shorten
from linkmeans.reporting.plots import draw_profiles
from linkmeans.reporting.profiles import MOST_QUANTITIES, Profiles, QuantityProfile, most_telling
from linkmeans.reporting.user_table import UserTable

_MOST_CLUSTERS = 200  # that are described
_OPEN_CARDS = 12  # the others unfold on a click
_MOST_GROUPINGS = 5  # on a card, of the clustered columns and again of the carried ones
_TABLE_CHARACTERS = 84  # that fit across the page beside the columns' names
_CELL_PADDING = 3  # characters
_SHADE_RANGE = 0.25  # of the colour map, either side of white; dark text stays legible on it


class ClusterSections:
    """A card for each cluster, and tables that set their means side by side."""

    def __init__(self, problem: Problem, result: Result, table: UserTable) -> None:
        self.problem = problem
        self.result = result
        self.table = table
        self.profiles = Profiles(problem, result, table)
        self.sizes = sizes(result)
        self.weights = total_weights(problem, result)
        self.loads = total_loads(problem, result)
        self.colours = drawing.cluster_colours(problem.n_clusters)
        self.n_occupied = int(np.count_nonzero(self.sizes))
        largest_first = np.argsort(-self.sizes, kind="stable")[: self.n_occupied]
        self.clusters = np.sort(largest_first[:_MOST_CLUSTERS])

        clustered = [each for each in self.profiles.groupings if not each.column.carried]
        carried = [each for each in self.profiles.groupings if each.column.carried]
        self.groupings = most_telling(clustered, _MOST_GROUPINGS)
        self.groupings += most_telling(carried, _MOST_GROUPINGS)

    def descriptions(self) -> str:
        searched = rows_to_search(self.problem, self.result)
        examples = typical_and_borderline(self.problem, self.result, searched)
        cards = [self._card(cluster, examples[cluster]) for cluster in self.clusters]
        parts = [page.paragraph(self._guide(len(searched))), page.cards(cards[:_OPEN_CARDS])]
        if others := cards[_OPEN_CARDS:]:
            parts.append(page.folded(counted(len(others), "more cluster"), page.cards(others)))
        return page.section("The clusters", *parts)

    def _guide(self, n_searched: int) -> str:
        others = "the other rows"
        if self.profiles.tiny.any():
            others += " outside tiny clusters"
        sentences = [
            f"Each cluster's means are set against those of {others}.",
            "Typical rows lie nearest to its centre.",
            f"For a borderline row, another centre is less than {BORDER_RATIO} times as far.",
        ]
        if not self._has_columns:
            sentences[:2] = ["Typical rows lie nearest to their cluster's centre."]
        if self.problem.has_limits:
            sentences.append("The limits can hold a row in a cluster that is not its nearest.")
        if self.result.model is not None:
            sentences.append("This method does not assign rows by these distances alone.")
        if n_searched < self.problem.n_rows:
            sentences.append(f"Both come from a sample of {n_searched:,} rows.")
        if self._has_weights:
            sentences.append("Means and shares of categories are weighted.")
        if len(self.groupings) < len(self.profiles.groupings):
            sentences.append("The most telling columns of categories are listed.")
        if len(self.clusters) < self.n_occupied:
            sentences.append(f"The {len(self.clusters)} largest clusters are shown.")
        return " ".join(sentences)

    @property
    def _has_columns(self) -> bool:
        """Whether there is any by which a cluster could stand out."""
        return bool(self.table.quantities) or not all(g.carried for g in self.table.groupings)

    @property
    def _has_weights(self) -> bool:
        return bool((self.problem.sample_weight != 1).any())

    def _card(self, cluster: int, examples: ClusterRows) -> str:
        size, weight = self.sizes[cluster], self.weights[cluster]
        subtitle = f"{counted(size, 'row')} ({percent(size / self.problem.n_rows)})"
        if self._has_weights:
            subtitle += f", weight {number(weight)} ({percent(weight / self.weights.sum())})"
        if self.problem.has_loads:
            subtitle += f", load {number(self.loads[cluster])}"
        if self.profiles.tiny[cluster]:
            subtitle += ", tiny"

        traits = [(trait.claim, trait.evidence) for trait in self.profiles.traits(cluster)]
        parts = [page.points(traits)] if traits else self._without_traits()

        entries = self._place(cluster) if self.problem.metric_name == "geographic" else []
        for grouping in self.groupings:
            text = grouping.commonest(cluster)
            if 0 < grouping.n_filled[cluster] < size:
                text += f"; blank in {counted(size - grouping.n_filled[cluster], 'row')}"
            name = shorten(grouping.column.name, LONGEST_NAME)
            if grouping.column.carried:
                name += f" ({grouping.column.role})"
            entries.append((name, text))
        entries.append(("Typical rows", "\n".join(map(self.table.short_name, examples.typical))))
        borderline = [
            f"{self.table.short_name(row)} (near cluster {other})"
            for row, other in examples.borderline
        ]
        entries.append(("Borderline", "\n".join(borderline) or "none"))
        parts.append(page.definitions(entries))
        return page.card(f"Cluster {cluster}", subtitle, self.colours[cluster], *parts)

    def _place(self, cluster: int) -> list[tuple[str, str]]:
        """The centre, and how far from it the rows lie."""
        centre = self.result.centers[cluster]
        members = self.problem.X[self.result.labels == cluster]
        distances = np.linalg.norm(members - to_space(centre[None]), axis=1)
        median, most = np.percentile(distances, [50, 100]).round(3)  # to the metre
        reach = f"half within {number(median, 3)} km, all within {number(most, 3)} km"
        return [("Centre", place(centre[0], centre[1], median)), ("Rows", reach)]

    def _without_traits(self) -> list[str]:
        """That a cluster is average can be said only if there is something to compare."""
        n_usual = self.n_occupied - np.count_nonzero(self.profiles.tiny)
        if self._has_columns and n_usual > 1:
            return [page.paragraph("No single column sets it apart.")]
        return []

    def means(self) -> str:
        """Nothing, if the table has no numbers or dates."""
        shown = most_telling(self.profiles.quantities, MOST_QUANTITIES)
        if not shown:
            return ""
        guide = "Red is above the usual and blue below; the deeper, the further."
        if self.profiles.tiny.any():
            guide += " Tiny clusters count in the overall means, but not in what is usual."
        if len(shown) < len(self.profiles.quantities):
            guide += (
                f" These are the {len(shown)} of {len(self.profiles.quantities):,} columns on "
                "which the clusters differ most."
            )
        tables = [self._table_of_means(shown, part) for part in self._side_by_side(shown)]
        if len(self.clusters) <= _OPEN_CARDS:
            return page.section("Means by cluster", page.paragraph(guide), *tables)
        draw = partial(draw_profiles, self.profiles, self.clusters)
        overview = page.figure(draw, "The clusters' means as standard scores", height=7.0)
        numbers = page.folded("The means as numbers", *tables)
        return page.section("Means by cluster", page.paragraph(guide), overview, numbers)

    def _side_by_side(self, shown: list[QuantityProfile]) -> list[Ints]:
        """The clusters, in as few parts as fit across the page."""
        texts = [profile.write(mean) for profile in shown for mean in profile.means[self.clusters]]
        widest = max(map(len, [*texts, f"{self.sizes.max():,}"]))
        room = _TABLE_CHARACTERS - max(widest, len("Overall")) - _CELL_PADDING
        across = max(room // (widest + _CELL_PADDING), 1)
        return np.array_split(self.clusters, ceil(len(self.clusters) / across))

    def _table_of_means(self, shown: list[QuantityProfile], clusters: Ints) -> str:
        from matplotlib import colormaps, colors

        limit = self.profiles.colour_range(shown)
        counts = [*self.sizes[clusters], self.problem.n_rows]
        rows = [["Rows", *(f"{count:,}" for count in counts)]]
        for profile in shown:
            depths = np.clip(np.nan_to_num(profile.scores[clusters]) / limit, -1, 1)
            shades = colormaps[drawing.SCORE_COLOURS](0.5 + _SHADE_RANGE * depths)
            cells = [
                page.Shaded(profile.write(mean), colors.to_hex(shade))
                for mean, shade in zip(profile.means[clusters], shades, strict=True)
            ]
            name = shorten(profile.column.title, LONGEST_NAME)
            rows.append([name, *cells, profile.write(profile.overall_mean)])
        return page.table(["Cluster", *map(str, clusters), "Overall"], rows)
