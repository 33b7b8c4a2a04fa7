import pandas as pd
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tfmodels.training.board import Board


def events(folder):
    return EventAccumulator(str(folder), {"tensors": 0}).Reload()


def test_each_epoch_has_each_tasks_loss_and_accuracy(review_run):
    classifier, folder = review_run
    for run, more in [("train", ["learning rate"]), ("validation", [])]:
        found = events(folder / "logs" / run)
        assert sorted(found.Tags()["tensors"]) == [*more, "sentiment/accuracy", "sentiment/loss"]
        assert len(found.Tensors("sentiment/loss")) == len(classifier.history)
    assert any("bi_lstm" in node.name for node in events(folder / "logs" / "train").Graph().node)


def test_the_result_is_logged_beside_its_settings(review_run):
    logs = review_run[1] / "logs"
    assert {
        "_hparams_/session_start_info",
        "sentiment/final accuracy",
        "sentiment/confusion",
        "sentiment/worst mistakes",
    } <= set(events(logs).Tags()["tensors"])
    words = (logs / "words.tsv").read_text(encoding="utf-8").split()
    assert "waste" in words
    assert len(words) == len((logs / "vectors.tsv").read_text().splitlines())
    assert str(logs) not in (logs / "projector_config.pbtxt").read_text()


def test_a_mistakes_text_is_not_read_as_markdown(review_model, tmp_path):
    from tensorboard.plugin_util import markdown_to_safe_html

    line = {
        "label": "*a*",
        "predicted": "b",
        "confidence": 1,
        "text": "x\n```\n# y ![z](z.png) <b>",
    }
    Board(tmp_path, review_model.schema).mistakes({"task": pd.DataFrame([line])})
    [event] = events(tmp_path).Tensors("task/worst mistakes")
    page = markdown_to_safe_html(event.tensor_proto.string_val[0])
    assert "# y ![z](z.png) &lt;b&gt;" in page
    assert "*a*" in page
