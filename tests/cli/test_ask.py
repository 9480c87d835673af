"""``linkmeans ask``, by batches and in a real terminal."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from linkmeans.cli import main
from linkmeans.validation import adjusted_rand

ASK = "ask tiles.csv --id name --answers answers.csv"
# Three glazes differ in gloss alone, while the mass falls into two heaps that mean nothing.
GLAZES = np.arange(90) % 3
PATIENCE = 120  # seconds until a silent command counts as hung; its kernels may need compiling


@pytest.fixture(autouse=True)
def _tiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    columns = {
        "name": [f"tile{row}" for row in range(90)],
        "mass": (rng.normal(1000, 20, 90) + 300 * (np.arange(90) % 2)).round(1),
        "gloss": rng.normal(GLAZES * 10, 1).round(2),
    }
    pd.DataFrame(columns).to_csv("tiles.csv", index=False)


def run(command, exit_code=0):
    done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done


def is_same(a, b):
    return GLAZES[int(a[4:])] == GLAZES[int(b[4:])]


def fill_in(path):
    batch = pd.read_csv(path)
    batch["verdict"] = [
        "yes" if is_same(*pair) else "no" for pair in zip(batch.a, batch.b, strict=True)
    ]
    batch.to_csv(path, index=False)


def lines_of(path):
    return Path(path).read_text().splitlines()


@pytest.mark.parametrize("k", ["-k 3", ""])
def test_batches_teach_the_users_own_classes(k):
    run(f"{ASK} {k} --batch 0.csv -n 12")
    for turn in range(4):
        fill_in(f"{turn}.csv")
        run(f"{ASK} {k} --take {turn}.csv --batch {turn + 1}.csv -n 12")
    assert adjusted_rand(GLAZES, pd.read_csv("answers-clustered.csv").cluster) > 0.9
    run(f"{ASK} {k} -n 0 --save-model model.json")
    predicted = json.loads(run("predict tiles.csv --model model.json --json").stdout)["labels"]
    assert adjusted_rand(GLAZES, predicted) > 0.9


@pytest.mark.parametrize("k", ["-k 3", ""])
def test_cluster_learns_from_a_file_of_links(k):
    lines = [f"tile{row},tile{row % 3},must" for row in range(3, 30)]
    lines += ["tile0,tile1,cannot", "tile1,tile2,cannot", "tile0,tile2,cannot"]
    Path("links.csv").write_text("\n".join(lines))
    cluster = f"cluster tiles.csv --id name --constraints links.csv {k}"
    fields = json.loads(run(f"{cluster} --method guided --json").stdout)
    assert adjusted_rand(GLAZES, fields["labels"]) > 0.9
    assert fields["held_out_accuracy"] > 0.9
    assert fields["column_importances"][fields["columns"].index("gloss")] > 0.8
    if k:
        assert re.search(r"What mattered +gloss", run(f"{cluster} --method guided").stdout)
        assert "--method guided also learns" in run(cluster).stderr


def test_cluster_says_if_it_learned_nothing():
    done = run("cluster tiles.csv --id name -k 2 --method guided")
    assert re.search("Learned +nothing", done.stdout)


def test_a_batch_may_come_back_in_parts():
    run(f"{ASK} -k 3 --batch todo.csv -n 4")
    Path("todo.csv").write_text(Path("todo.csv").read_text().replace('""', "unsure", 1))
    assert "Known already: 0. Still blank: 3." in run(f"{ASK} -k 3 --take todo.csv").stderr
    Path("todo.csv").write_text(Path("todo.csv").read_text().replace('""', "no", 1))
    assert "Known already: 1. Still blank: 2." in run(f"{ASK} -k 3 --take todo.csv").stderr
    assert [line.split(",")[2] for line in lines_of("answers.csv")] == ["kind", "unsure", "cannot"]


def test_contradictory_answers_leave_a_file_that_cluster_reads():
    given = "a,b,kind\ntile0,tile3,must\ntile3,tile6,must\ntile0,tile6,cannot\ntile0,tile1,cannot\n"
    Path("answers.csv").write_text(given)
    cluster = "cluster tiles.csv --id name -k 3 --constraints answers.csv --json"
    run(cluster, exit_code=3)
    assert "go against these answers" in run(f"{ASK} -k 3 -n 0").stdout
    assert Path("answers.csv").read_text().startswith(given)
    assert "1 doubted answer" in json.loads(run(cluster).stdout)["notes"][-1]


def test_other_links_are_kept_without_a_k():
    Path("links.csv").write_text("a,b\ntile0,tile6\ntile6,tile12\ntile0,tile12\n")
    Path("answers.csv").write_text("a,b,kind\ntile0,tile6,must\n")
    run(f"{ASK} --cannot-link links.csv -n 0 --out out.csv")
    assert pd.read_csv("out.csv").cluster[[0, 6, 12]].is_unique
    assert lines_of("answers.csv")[-1] == "tile0,tile6,doubted-must"


def test_the_usual_output_replaces_only_itself():
    Path("answers-clustered.csv").write_text("mine")
    for _ in range(2):
        assert "Wrote answers-clustered-2.csv" in run(f"{ASK} -k 2 -n 0").stderr
    assert Path("answers-clustered.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "needs a terminal"),
        ("-n 0 --out tiles.csv", "also an input"),
        ("-n 0 --out answers.csv", "also another output"),
        ("-n 0 --answers tiles.csv", "also an input"),
        ("-n 0 --answers answers.xlsx", "kept as text"),
        ("--batch tiles.csv", "new name"),
        ("--batch todo.xls", "Cannot write todo.xls"),
        ("--batch todo.csv --show colour", "no column 'colour' for --show"),
        ("--batch todo.csv -k 3 --size-max 40", "cannot take"),
    ],
)
def test_mistakes_are_refused_and_write_nothing(options, message):
    before = Path("tiles.csv").read_bytes()
    assert message in run(f"{ASK} {options}", exit_code=2).stderr
    assert os.listdir() == ["tiles.csv"]
    assert Path("tiles.csv").read_bytes() == before


class Terminal:
    """The command in a pseudo-terminal."""

    def __init__(self, command):
        self.screen, own = os.openpty()
        settings = {"PYTHONPATH": str(Path(__file__).parents[2]), "COLUMNS": "80", "TERM": "dumb"}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "linkmeans", *command.split()],
            stdin=own,
            stdout=own,
            stderr=own,
            env=os.environ | settings,
        )
        self.own = own

    def read_until(self, end):
        text = b""
        while end.encode() not in text:
            assert select.select([self.screen], [], [], PATIENCE)[0], text
            text += os.read(self.screen, 4096)
            assert b"Error" not in text, text
        return text.decode()

    def question(self):
        """The next pair of names."""
        return re.findall(r"name +(tile\d+) +(tile\d+)", self.read_until("[q] quit"))[-1]

    def press(self, key):
        """Keys that come before the command listens are dropped, so wait for its raw mode."""
        import termios

        while termios.tcgetattr(self.own)[3] & termios.ICANON:
            assert self.process.poll() is None
            select.select([], [], [], 0.005)
        os.write(self.screen, key.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)
        os.close(self.own)


@pytest.fixture
def terminal():
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminals of this kind")
    opened = []
    yield lambda command: opened.append(Terminal(command)) or opened[-1]
    for each in opened:
        each.close()


def test_a_person_answers_undoes_and_goes_on_after_a_crash(terminal):
    person = terminal(f"{ASK} -k 3")
    first = person.question()
    person.press("y")
    person.question()
    assert lines_of("answers.csv")[1] == "{},{},must".format(*first)
    person.press("u")
    assert person.question() == first
    assert lines_of("answers.csv") == ["a,b,kind"]
    person.press("?")
    asked = [first]

    def answer(count):
        for _ in range(count):
            asked.append(person.question())
            person.press("Y" if is_same(*asked[-1]) else "n")
        person.question()

    answer(5)
    person.process.send_signal(signal.SIGKILL)
    person = terminal(f"{ASK} -k 3")
    answer(5)
    person.press("\x03")
    assert person.process.wait(PATIENCE) == 130
    person = terminal(f"{ASK} -k 3")
    answer(12)
    person.press("q")
    person.read_until("Wrote answers-clustered.csv")
    assert person.process.wait(PATIENCE) == 0

    saved = pd.read_csv("answers.csv")
    assert list(zip(saved.a, saved.b, strict=True)) == asked
    assert len(set(map(frozenset, asked))) == len(asked)
    assert adjusted_rand(GLAZES, pd.read_csv("answers-clustered.csv").cluster) > 0.9
