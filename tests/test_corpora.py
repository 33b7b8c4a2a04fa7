import dataclasses
import functools
import http.server
import shutil
import threading

import pandas as pd
import pytest

import tfmodels
from tfmodels import InputError
from tfmodels.data.corpora import CORPORA, write_corpus
from tfmodels.data.download import Published, checksum


def read(path):
    return pd.read_csv(path, keep_default_na=False)


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A tiny FDU-MTL, served on loopback in place of GitHub's."""
    published, convert = CORPORA["fdu-mtl"]
    copy = tmp_path / "repository" / f"man-{published.commit}"
    (copy / "data" / "fdu-mtl").mkdir(parents=True)
    for part, content in [
        ("train", b"1\tclich\xe9 \x85 fun\n"),
        ("test", b"0\ti do n't like it\n"),
        ("unlabel", b"I don't like it!\nanother\n"),
    ]:
        (copy / "data" / "fdu-mtl" / f"MR.task.{part}").write_bytes(content)
    shutil.make_archive(tmp_path / "served", "zip", copy.parent)
    tiny = dataclasses.replace(published, checksum=checksum(copy, published.files))
    monkeypatch.setitem(CORPORA, "fdu-mtl", (tiny, convert))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("TFMODELS_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(Published, "url", f"http://127.0.0.1:{server.server_port}/served.zip")
        yield tmp_path / "served.zip"
        server.shutdown()


def test_a_download_is_decoded_rid_of_test_texts_and_cached(archive, tmp_path):
    write_corpus("fdu-mtl", tmp_path / "out")
    expected = [["cliché … fun", "positive", "MR"], ["another", "", "MR"]]
    assert read(tmp_path / "out" / "train.csv").to_numpy().tolist() == expected
    archive.unlink()
    assert tfmodels.load_corpus("fdu-mtl")["split"].tolist() == ["train", "train", "test"]
    assert tfmodels.load_corpus("fdu-mtl", "test")["label"].tolist() == ["negative"]


@pytest.mark.parametrize("fault", ["absent", "cut short", "changed"])
def test_a_failed_download_leaves_nothing_and_names_the_way_round(fault, archive, tmp_path):
    if fault == "absent":
        archive.unlink()
    elif fault == "cut short":
        archive.write_bytes(archive.read_bytes()[:100])
    else:
        next(tmp_path.rglob("MR.task.test")).write_text("1\tanother text\n")
        shutil.make_archive(tmp_path / "served", "zip", tmp_path / "repository")
    with pytest.raises(InputError, match="TFMODELS_DATA"):
        tfmodels.load_corpus("fdu-mtl")
    assert not list((tmp_path / "cache").iterdir())


def test_a_local_copy_is_used_and_verified(archive, tmp_path, monkeypatch):
    archive.unlink()
    next((tmp_path / "repository").iterdir()).rename(tmp_path / "fdu-mtl")
    monkeypatch.setenv("TFMODELS_DATA", str(tmp_path))
    assert len(tfmodels.load_corpus("fdu-mtl")) == 3
    next(tmp_path.rglob("MR.task.test")).write_text("1\tanother text\n")
    with pytest.raises(InputError, match="checksum"):
        tfmodels.load_corpus("fdu-mtl")


@pytest.mark.corpus
def test_fdu_mtl(corpora, tmp_path):
    write_corpus("fdu-mtl", tmp_path)
    train, test = read(tmp_path / "train.csv"), read(tmp_path / "test.csv")
    assert ((train["label"] != "").sum(), len(test), test["domain"].nunique()) == (
        25_380,
        6_400,
        16,
    )
    assert 29_500 < (train["label"] == "").sum() <= 30_475 - 434


@pytest.mark.corpus
def test_multi_physics(corpora, tmp_path):
    write_corpus("multi-physics", tmp_path)
    table = pd.concat([read(tmp_path / "train.csv"), read(tmp_path / "test.csv")])
    assert (len(table), table["area"].nunique(), table["chapter"].nunique()) == (1_412, 2, 11)
    assert all(tfmodels.read_picture(cell, tmp_path) for cell in table["image"][::20])
