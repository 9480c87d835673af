import shutil
import subprocess

import highspy
import pytest

from linkmeans import Problem, models

PROBLEM = Problem([[0.0], [1], [5], [6]], 2, must_link=[(0, 1)], cannot_link=[(2, 3)])


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_another_reader_finds_the_same_optimum(tmp_path, suffix):
    cut = models.cut_lp(PROBLEM, [0, 0, 0, 1])
    depth = models.Backend().open(cut).solve().value
    written = -depth if suffix == ".mps" else depth
    for model, optimum in (models.exact_milp(PROBLEM), 14), (cut, written):
        models.write_model(model, tmp_path / f"model{suffix}")
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(tmp_path / f"model{suffix}"))
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(optimum)


@pytest.mark.parametrize("command", [["cbc", "cut.mps", "solve"], ["glpsol", "cut.mps"]])
def test_readers_that_take_no_sense_from_an_mps_file_still_maximise(tmp_path, command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    cut = models.cut_lp(PROBLEM, [0, 0, 0, 1])
    models.write_model(cut, tmp_path / "cut.mps")
    depth = models.Backend().open(cut).solve().value
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert f"{-depth:.8f}"[:7] in log


@pytest.mark.parametrize("name", ["integer_program", "relaxation", "reduced_relaxation"])
def test_nonlinear_models_are_written_as_nl_only(tmp_path, name):
    model = getattr(models, name)(PROBLEM)
    with pytest.raises(ValueError, match=r"nonlinear.*Use \.nl"):
        models.write_model(model, tmp_path / "model.lp")
    with pytest.raises(ValueError, match="must end in"):
        models.write_model(model, tmp_path / "model.csv")
    models.write_model(model, tmp_path / "model.nl")
    assert [path.name for path in tmp_path.iterdir()] == ["model.nl"]
    assert (tmp_path / "model.nl").read_text().startswith("g3")


def test_the_text_carries_the_equation_numbers():
    text = models.model_text(models.integer_program(PROBLEM))
    assert all(f"(1{letter})" in text for letter in "abcde")
    assert "x[2,0] + x[3,0]" in text
