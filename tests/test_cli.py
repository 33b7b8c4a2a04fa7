import inspect
import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import tfmodels
from tfmodels import cli


@pytest.fixture
def run(capfd):
    def command(*arguments):
        return cli.main(list(map(str, arguments))), *capfd.readouterr()

    return command


def test_train_evaluate_predict(run, datasets, tmp_path):
    train, test = datasets / "reviews" / "train.csv", datasets / "reviews" / "test.csv"
    flags = "--text review --label sentiment --domain category --epochs 2"
    options = "--set units=4 filters=4 windows=2,3 bidirectional=false"
    model = tmp_path / "m.keras"
    status, out, _ = run(
        "train", train, *flags.split(), *options.split(), "--validation", test, "--out", model
    )
    assert (status, out) == (0, "")
    assert tfmodels.load(model).options == {
        "units": 4,
        "filters": 4,
        "windows": [2, 3],
        "bidirectional": False,
    }
    accuracy = json.loads(run("evaluate", model, test, "--json")[1])["sentiment"]["accuracy"]
    table = pd.read_csv(io.StringIO(run("predict", model, test)[1]))
    assert (table["sentiment"] == table["sentiment_predicted"]).mean() == accuracy


def test_predict_writes_its_input_unchanged(run, review_file, tmp_path):
    lines = ["id,Review,price,,id", "007,NA,1.50,,a", '1e3,"two\nlines",,x,b', "3,,0,,c"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    status, out, err = run("predict", review_file, tmp_path / "new.csv")
    written = out.removesuffix("\r\n").split("\r\n")
    assert status == 0
    assert [line.rsplit(",", 2)[0] for line in written] == lines
    assert written[0].endswith(",sentiment_predicted,sentiment_confidence")
    assert "shared head" in err


def test_predict_does_not_overwrite_its_input_or_its_columns(run, review_file, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("review,sentiment_predicted\nfine,mine\n")
    assert run("predict", review_file, path, "--out", path)[0] == 2
    assert "already has a column" in run("predict", review_file, path)[2]
    assert path.read_text() == "review,sentiment_predicted\nfine,mine\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--text reveiw --label sentiment --out m.keras", "Did you mean 'review'?"),
        ("--text review --label sentiment --out absent/m.keras", "there is no folder"),
        ("--text review --label sentiment --out m.h5", "must end in .keras"),
        ("--text category --label review --out m.keras", "labels is different"),
    ],
)
def test_mistakes_are_reported_before_tensorflow_is_loaded(flags, message, datasets, tmp_path):
    code = (
        "import sys, tfmodels.cli as c; s = c.main(); sys.exit(s + ('tensorflow' in sys.modules))"
    )
    command = [sys.executable, "-c", code, "train", datasets / "reviews" / "train.csv"]
    result = subprocess.run(
        [*command, *flags.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_mistake_is_one_line_even_after_tensorflow_has_started(review_file, tmp_path):
    (tmp_path / "new.csv").write_text("review,category,sentiment_predicted\nfine,books,x\n")
    command = [sys.executable, "-m", "tfmodels", "predict", review_file, "new.csv"]
    environment = {name: x for name, x in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("tfmodels: new.csv already has a column")
    assert result.stderr.count("\n") == 1


def test_each_flag_of_train_is_a_keyword():
    train = cli._parser()._subparsers._group_actions[0].choices["train"]
    flags = {action.dest for action in train._actions} - {"help"}
    takers = (tfmodels.Classifier, tfmodels.Classifier.fit)
    keywords = {name for x in takers for name in inspect.signature(x).parameters}
    assert flags == keywords - {"self", "strategy"}


def test_the_other_commands(run, review_file, datasets, tmp_path):
    train, test = datasets / "reviews" / "train.csv", datasets / "reviews" / "test.csv"
    flags = ["--top-k", 2, "--min-confidence", 0.9]
    predicted = pd.read_csv(io.StringIO(run("predict", review_file, test, *flags)[1]))
    assert predicted["sentiment_predicted"].isna().equals(predicted["sentiment_confidence"] < 0.9)
    assert predicted["sentiment_predicted_2"].notna().all()

    assert run("explain", review_file, test)[1].startswith("row,column,predicted,probability,word")
    assert run("explain", review_file, test, "--out", tmp_path / "why.html")[0] == 0
    assert "<h4>Row 2</h4>" in (tmp_path / "why.html").read_text(encoding="utf-8")
    assert run("audit", train, "--text", "review", "--label", "sentiment")[1].startswith("row,")

    pd.read_csv(test).eval("about = category").to_csv(tmp_path / "new.csv", index=False)
    model = tmp_path / "m.keras"
    assert (
        run("extend", review_file, tmp_path / "new.csv", "--label", "about", "--out", model)[0] == 0
    )
    assert list(json.loads(run("info", model, "--json")[1])["tasks"]) == ["sentiment", "about"]
    assert run("export", model, "--out", tmp_path / "served")[0] == 0
    assert (tmp_path / "served" / "1" / "saved_model.pb").exists()
