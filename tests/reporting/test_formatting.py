import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkmeans.reporting.formatting import date_format, number, number_format, percent, shorten


def test_numbers_as_people_write_them():
    values = [12345678.9, 83.17925, 0.000125, 2.0, -0.0, 1200.0, 3e-30]
    assert list(map(number, values)) == [
        "12,345,679",
        "83.18",
        "0.000125",
        "2",
        "0",
        "1,200",
        "3e-30",
    ]
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.mark.parametrize(
    ("value", "deviation", "text"),
    [
        (2019.4, 30, "2019"),
        (52.51234, 0.01, "52.5123"),
        (1.5e6, 1e5, "1,500,000"),
        (-1e-9, 3, "0.0"),
    ],
)
def test_a_column_is_as_fine_as_its_spread(value, deviation, text):
    assert number_format(value, deviation)(value) == text


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e3, 1e3), st.integers(-90, 90))
def test_a_written_mean_is_close_to_the_true_one(score, exponent):
    deviation = 10.0**exponent
    text = number_format(score * deviation, deviation)(score * deviation)
    assert float(text.replace(",", "")) == pytest.approx(score * deviation, abs=deviation / 20)


def test_dates_have_a_time_only_if_they_lie_close():
    assert date_format(300)(365.5) == "1971-01-01"
    assert date_format(1)(365.5) == "1971-01-01 12:00"


def test_a_shortened_name_keeps_its_end():
    assert shorten("concentration at station 12", 12) == "concent…n 12"
