"""A run that is cut short."""

import logging

import pytest

from tfmodels.training.network import Trainer


@pytest.fixture
def train(quick, reviews, tmp_path, monkeypatch):
    """Trains, or is interrupted. Gives the probabilities, and how many epochs it ran."""
    real = Trainer._epoch

    def run(cut_after=None, table=reviews[:180], **settings):
        epochs = []

        def epoch(*arguments):
            if len(epochs) == cut_after:
                raise KeyboardInterrupt
            epochs.append(real(*arguments))
            return epochs[-1]

        monkeypatch.setattr(Trainer, "_epoch", epoch)
        classifier = quick("review", "sentiment", **{"epochs": 2} | settings)
        classifier.fit(table, out=tmp_path / "m.keras")
        return classifier.predict_proba(reviews)["sentiment"], len(epochs)

    return run


def test_it_continues_from_the_last_epoch_to_the_same_model(train, tmp_path, caplog):
    with pytest.raises(KeyboardInterrupt):
        train(cut_after=3)
    assert not (tmp_path / "m.keras").exists()
    with caplog.at_level(logging.INFO, "tfmodels"):
        resumed, remaining = train()
    assert "Fold 2 of 5: continuing after epoch 1." in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["m.keras"]
    unbroken, epochs = train()
    assert remaining == epochs - 3
    assert resumed.equals(unbroken)


@pytest.mark.parametrize("change", ["table", "setting"])
def test_a_change_starts_afresh(change, train, reviews, caplog):
    with pytest.raises(KeyboardInterrupt):
        train(cut_after=1, preset="paper")
    edited = reviews[:180].assign(sentiment=reviews["sentiment"].shift(fill_value="negative"))
    changed = {"table": edited} if change == "table" else {"learning_rate": 0.01}
    assert train(preset="paper", **changed)[1] == 2
    assert "starting afresh" in caplog.text
