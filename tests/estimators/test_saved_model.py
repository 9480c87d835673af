import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linkmeans import SavedModel, read_files, solve
from linkmeans.data.io import model_file

STORED = Path(__file__).parents[1] / "data" / "models_v1"
CENTRES, MIXTURE = STORED / "centres.json", STORED / "mixture.json"


@pytest.fixture
def rows():
    return pd.read_csv(STORED / "rows.csv")


@pytest.mark.parametrize("name", ["centres", "mixture"])
def test_models_of_version_1_give_the_labels_that_they_gave(name, rows):
    model = SavedModel.load(STORED / f"{name}.json")
    assert model.predict(STORED / "rows.csv").tolist() == rows[name].tolist()
    assert model.predict(rows.iloc[::-1, ::-1]).tolist() == rows[name].tolist()[::-1]
    assert model.columns == ["mass", "share", "colour", "day", "shape"]
    assert sorted(model.label_names) == ["", "fine", "rough"]


@pytest.mark.parametrize("name", ["guided", "geographic", "cosine"])
def test_so_do_the_later_kinds_and_they_are_saved_again_alike(name, tmp_path):
    path, sites = STORED / f"{name}.json", pd.read_csv(STORED / "sites.csv")
    model = SavedModel.load(path)
    assert model.predict(STORED / "sites.csv").tolist() == sites[name].tolist()
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


@pytest.mark.parametrize("path", [CENTRES, MIXTURE])
def test_saving_again_loses_no_bit(path, tmp_path, rows):
    model = SavedModel.load(path)
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())
    assert (pickle.loads(pickle.dumps(model)).predict(rows) == model.predict(rows)).all()


def test_a_frame_keeps_its_empty_rows_and_errors_use_its_index(rows):
    model = SavedModel.load(CENTRES)
    frame = rows[model.columns].set_axis([f"r{at}" for at in range(len(rows))]).astype(object)
    frame.loc["r1"] = None
    labels = model.predict(frame)
    assert np.delete(labels, 1).tolist() == np.delete(rows["centres"], 1).tolist()
    frame.loc["r5", "colour"] = "mauve"
    with pytest.raises(ValueError, match="Row r5, column 'colour': 'mauve' is none of"):
        model.predict(frame)
    with pytest.raises(ValueError, match="The data frame has no column 'day'"):
        model.predict(frame.drop(columns="day"))
    with pytest.raises(ValueError, match="not a ndarray"):
        model.predict(frame.to_numpy())
    with pytest.raises(ValueError, match="sheet does not apply"):
        model.predict(frame, sheet="June")


def test_no_row_goes_to_an_empty_cluster(tmp_path):
    (tmp_path / "old.csv").write_text("u,kin\n5,a\n6,a\n9,b\n10,b\n")
    inputs = read_files(tmp_path / "old.csv", groups="kin")
    with pytest.warns(UserWarning, match="Only 2 of 3"):
        result = solve(inputs.problem(3), random_state=0)
    SavedModel.of(inputs, result).save(tmp_path / "m.json")
    assert SavedModel.load(tmp_path / "m.json").predict(pd.DataFrame({"u": [0]})).tolist() == [0]


def test_a_failed_save_leaves_the_earlier_model(tmp_path, monkeypatch):
    def fail(path, text, **options):
        path.write_bytes(text[:100].encode())
        raise OSError("disk full")

    target = tmp_path / "m.json"
    target.write_bytes(MIXTURE.read_bytes())
    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(OSError, match="disk full"):
        SavedModel.load(CENTRES).save(target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [MIXTURE.read_bytes()]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: b"", "is not a saved model"),
        (lambda text: b'{"version": 1, "labels": [0, 1]}', "is not a saved model"),
        (lambda text: pickle.dumps({"centres": [1.0]}), "is not a saved model"),
        (lambda text: text[:500], "damaged: it is cut short"),
        (lambda text: text.replace(b'"factors": [0', b'"factors": [1'), "has been changed"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "version 2.*Upgrade"),
        (lambda text: text.replace(b'"version": 1', b'"version": "1"'), "no valid 'version'"),
    ],
)
def test_a_foreign_damaged_or_newer_file_is_named_as_such(tmp_path, change, message):
    (tmp_path / "m.json").write_bytes(change(CENTRES.read_bytes()))
    with pytest.raises(ValueError, match=message):
        SavedModel.load(tmp_path / "m.json")


def test_an_editor_or_version_control_may_lay_the_file_out_anew(tmp_path, rows):
    text = json.dumps(json.loads(CENTRES.read_text()), indent=2, sort_keys=True)
    (tmp_path / "m.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert SavedModel.load(tmp_path / "m.json").predict(rows).tolist() == rows["centres"].tolist()


def places(stored):
    for key, value in stored.items():
        yield stored, key
        if isinstance(value, dict):
            yield from places(value)


@pytest.mark.parametrize("path", [CENTRES, MIXTURE])
@pytest.mark.parametrize("wrong", [7.5, [], [[None]], {"a": 1}, [10**400] * 3])
def test_every_entry_is_checked_even_under_a_right_checksum(path, wrong, tmp_path):
    stored = json.loads(path.read_text())
    for holder, key in list(places(stored["model"])):
        right, holder[key] = holder[key], wrong
        text = json.dumps(stored["model"], sort_keys=True, separators=(",", ":"))
        stored["sha256"] = hashlib.sha256(text.encode()).hexdigest()
        (tmp_path / "m.json").write_text(json.dumps(stored))
        with pytest.raises(ValueError, match=r"is damaged: (?!it has been changed)"):
            SavedModel.load(tmp_path / "m.json")
        holder[key] = right


def test_a_vast_file_is_refused_unread(monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 100)
    with pytest.raises(ValueError, match="above the limit of 100"):
        SavedModel.load(CENTRES)


@pytest.mark.parametrize(("n_labels", "kind"), [(0, "centres"), (30, "network")])
def test_a_guided_model_labels_rows_as_its_result_does(n_labels, kind, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["u", "v"])
    table["side"] = pd.Series(np.where(table.u * table.v > 0, "like", "unlike")[:n_labels])
    table.to_csv(tmp_path / "old.csv", index=False)
    inputs = read_files(tmp_path / "old.csv", **{"labels" if n_labels else "ignore": "side"})
    result = solve(inputs.problem(2), "guided", random_state=0)
    SavedModel.of(inputs, result).save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["model"]["clusters"]["kind"] == kind
    assert np.mean(SavedModel.load(tmp_path / "m.json").predict(table) == result.labels) > 0.9
