import openpyxl
import pandas as pd
import pytest

from tfmodels import InputError
from tfmodels.data.reading import read_table
from tfmodels.data.writing import write_table

AWKWARD = pd.DataFrame(
    {
        "text": ["NA", 'say "hi", then\nleave', "=1+1", "", " 好\t很好 ", "a\rb\x0b _x0041_"],
        "label": ["007", "null", "1e3", "None", "1.10", "#N/A"],
    }
)


def read(tmp_path, content, name="table.csv", columns=("text", "label"), **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, columns, **options)
    return [table.cells(column) for column in columns]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
def test_every_format_keeps_what_cells_say(suffix, tmp_path):
    write_table(AWKWARD, tmp_path / f"table{suffix}")
    table = read_table(tmp_path / f"table{suffix}", AWKWARD.columns)
    for column in AWKWARD:
        assert [cell or "" for cell in table.cells(column)] == AWKWARD[column].tolist()


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"good, cheap",1\nbad,0\n',
        "text;label\r\ngood, cheap;1\r\nbad;0",
        "\ufefftext\tlabel\ngood, cheap\t1\n\nbad\t0\n\n",
        'Reviews, May\n\n Text ,LABEL\n"good, cheap",1\nbad,0\n',
        "sep=;\ntext;label;\ngood, cheap;1;\nbad;0;\n",
        'text,label\r"good, cheap",1\rbad,0\r',
    ],
)
def test_files_as_people_save_them(content, tmp_path):
    assert read(tmp_path, content) == [["good, cheap", "bad"], ["1", "0"]]


@pytest.mark.parametrize("texts", [['"Great" film', "fine"], ['"opens', 'closes"']])
def test_quotation_marks_in_an_unquoted_tsv_are_text(texts, tmp_path):
    content = "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts)
    assert read(tmp_path, content, "table.tsv")[0] == texts


def test_a_blank_line_in_a_single_column_is_an_empty_text(tmp_path):
    content = "text\ngood, cheap\n\nbad\n"
    assert read(tmp_path, content, columns=["text"]) == [["good, cheap", "", "bad"]]


def test_a_cell_that_spells_the_column_is_not_the_header(tmp_path):
    with pytest.raises(InputError, match=r"no column 'text'\. Did you mean 'texts'"):
        read(tmp_path, "texts,id\nfine,1\ntext,2\nmore,3\n", columns=["text"])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("text,label\ngood, cheap,1\n", "t.csv", "row 2: 3 cells under a header of 2"),
        ('text,label\nfine,1\n"never closed,1\nbad,0\n', "t.csv", "row 3: a quotation mark"),
        ("text,label\n好,1\n".encode("gbk"), "t.csv", "line 2: .*--encoding"),
        ("text,label,text\na,1,b\n", "t.csv", "several columns named 'text'"),
        ("", "t.csv", "is empty"),
        ('{"text": "a"}\n[1]\n', "t.jsonl", "line 2"),
        ("junk", "t.xlsx", "not a whole xlsx"),
        ("junk", "t.parquet", "not a whole Parquet"),
    ],
)
def test_a_broken_file_is_named(content, name, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, content, name)


def test_encoding(tmp_path):
    assert read(tmp_path, "text,label\n好,1\n".encode("gbk"), encoding="gbk") == [["好"], ["1"]]


def test_a_workbook_with_a_cover_sheet_a_title_and_text_saved_as_a_formula(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Reviews"], [], ["text", "label"], ["=great", 1], [], ["bad", 0]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx", ["text", "label"])
    assert table.frame.to_numpy().tolist() == [["=great", 1], ["bad", 0]]
    assert list(table.row_names) == [4, 6]


def test_text_in_a_workbook_is_never_a_formula(tmp_path):
    write_table(pd.DataFrame({"=A1": ["=1+1"]}), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=A1", "s"), ("=1+1", "s")]


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("earlier")
    with pytest.raises(InputError, match="row 2, column 'text'"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]
