import pandas as pd
import pytest

from linkmeans.validation import friedman_aligned_ranks, published_table, xia_counts
from linkmeans.validation.published import PUBLISHED_TABLES


@pytest.mark.parametrize("name", PUBLISHED_TABLES)
def test_tables_are_those_that_were_transcribed(shared, name):
    original = pd.read_csv(shared / "published" / f"{name}.csv")
    pd.testing.assert_frame_equal(published_table(name), original)


def test_xias_counts_are_complete_and_even():
    counts = xia_counts()
    assert len(counts) == 26
    assert counts["wine", 2] == (72, 44)
    assert not any(count % 2 for pair in counts.values() for count in pair)


def test_only_the_corrected_table_5_gives_the_ranks_of_table_6():
    cells = {"index": "dataset", "columns": "method"}
    means = published_table("wang_table5").pivot(**cells, values="mean")
    ranks = published_table("wang_table6").pivot(**cells, values="rank").to_numpy()
    assert (friedman_aligned_ranks(means).ranks != ranks).any()
    means.loc["magic", "cop_kmeans"] = 0.6451
    test = friedman_aligned_ranks(means)
    assert (test.ranks == ranks).all()
    assert test.statistic == pytest.approx(46.72, abs=0.005)
