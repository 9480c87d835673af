import math
import pickle

import pytest

from linkmeans.data.deadline import Deadline


@pytest.fixture
def now(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    monkeypatch.setattr("time.time", lambda: now[0] + 1e6)
    return now


def test_the_clock_stands_still_while_kernels_compile(now, monkeypatch):
    deadline = Deadline(5)
    now[0] += 12
    assert deadline.expired
    monkeypatch.setattr(Deadline, "compile_seconds", Deadline.compile_seconds + 10)
    assert deadline.remaining == pytest.approx(3)


def test_the_wait_on_the_way_to_another_process_counts(now):
    sent = pickle.dumps([Deadline(5), Deadline()])
    now[0] += 2
    assert [deadline.remaining for deadline in pickle.loads(sent)] == [pytest.approx(3), math.inf]


def test_an_earlier_deadline_ends_with_its_own(now):
    deadline = Deadline(5)
    earlier = deadline.less(2)
    assert earlier.remaining == pytest.approx(3)
    deadline.stop()
    assert earlier.expired
