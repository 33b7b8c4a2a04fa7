import zipfile

import pandas as pd
import pytest

import tfmodels
from tfmodels import InputError
from tfmodels.data import corpora as module
from tfmodels.data.corpora import write_corpus


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def test_a_download_is_unpacked_decoded_and_rid_of_test_texts(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "published.zip", "w") as archive:
        for part, content in [
            ("train", b"1\tclich\xe9 \x85 fun\n"),
            ("test", b"0\ti do n't like it\n"),
            ("unlabel", b"I don't like it!\nanother\n"),
        ]:
            archive.writestr(f"man-abc/data/fdu-mtl/MR.task.{part}", content)
    monkeypatch.setattr(module.Corpus, "url", (tmp_path / "published.zip").as_uri())
    write_corpus("fdu-mtl", tmp_path / "out")
    expected = [["cliché … fun", "positive", "MR"], ["another", "", "MR"]]
    assert read(tmp_path / "out" / "train.csv").to_numpy().tolist() == expected


def test_a_failed_download_names_the_way_round(tmp_path, monkeypatch):
    monkeypatch.setattr(module.Corpus, "url", (tmp_path / "absent.zip").as_uri())
    with pytest.raises(InputError, match="--source"):
        write_corpus("fdu-mtl", tmp_path)


@pytest.mark.corpus
def test_fdu_mtl(corpora, tmp_path):
    write_corpus("fdu-mtl", tmp_path, corpora / "fdu-mtl")
    train, test = read(tmp_path / "train.csv"), read(tmp_path / "test.csv")
    assert ((train["label"] != "").sum(), len(test), test["domain"].nunique()) == (
        25_380,
        6_400,
        16,
    )
    assert 29_500 < (train["label"] == "").sum() <= 30_475 - 434


@pytest.mark.corpus
def test_multi_physics(corpora, tmp_path):
    write_corpus("multi-physics", tmp_path, corpora / "multi-physics")
    table = pd.concat([read(tmp_path / "train.csv"), read(tmp_path / "test.csv")])
    assert (len(table), table["area"].nunique(), table["chapter"].nunique()) == (1_412, 2, 11)
    assert all(tfmodels.read_picture(cell, tmp_path) for cell in table["image"][::20])
