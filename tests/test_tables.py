import openpyxl
import pandas as pd
import pytest

from tfmodels import InputError
from tfmodels.data.reading import read_in_parts, read_table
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


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_table_in_parts_is_the_whole_table(suffix, tmp_path):
    whole = pd.DataFrame(
        {"text": list("abcde"), "late": [None, None, None, "x", "y"]}, dtype=object
    )
    write_table([whole[:2], whole[2:]], path := tmp_path / f"t.{suffix}")
    parts, table = list(read_in_parts(path, ["text"], size=2)), read_table(path, ["text"])
    assert [part.cells("text") for part in parts] == [["a", "b"], ["c", "d"], ["e"]]
    assert parts[2].cells("late") == ["y"]
    assert [name for part in parts for name in part.row_names] == list(table.row_names)

    write_table(whole[:0], path)
    assert [len(part) for part in read_in_parts(path, ["text"], size=2)] == [0]


def test_a_fault_late_in_a_stream_is_placed_and_leaves_no_file(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"text,label\n" + b"fine,1\n" * 5000 + b"caf\xe9,1\n")
    parts = read_in_parts(tmp_path / "t.csv", ["text"], size=100)
    with pytest.raises(InputError, match="line 5002"):
        write_table((part.frame for part in parts), tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("indent", [0, 2])
def test_a_json_array_of_objects(indent, tmp_path):
    pd.DataFrame({"text": ["a", "007"]}).to_json(
        tmp_path / "t.json", orient="records", indent=indent
    )
    assert read_table(tmp_path / "t.json").cells("text") == ["a", "007"]
