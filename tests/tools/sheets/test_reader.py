import csv
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.errors import DataError
from escalation_tools.sheets import read_sheet, write_sheet

COLUMNS = {"name": ("who",), "start": ("start_s",)}
CLEAN = "name,start\nZoë,1.5\nBo,62\n"


def read(path):
    return [(r["name"], r.time("start")) for r in read_sheet(path, COLUMNS, required=COLUMNS)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode(),
        "sep=;\r\nWho ;Start (s)\r\nZoë;1,5\r\n;\r\nBo;1:02\r\n".encode(),
        "Ward 3, March\n\nSTART,NAME,\n1.5, Zoe\u0308,\n62,Bo,\n,,\n".encode(),
        f"{CLEAN}Total,63.5\n".encode(),
    ],
)
def test_a_sheet_however_saved_gives_the_same_rows(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    assert read(tmp_path / "a.csv") == [("Zoë", 1.5), ("Bo", 62)]


def test_the_table_is_found_in_a_workbooks_second_tab(tmp_path, capsys):
    def text(value):
        return f'<t:table-cell o:value-type="string" o:string-value="{value}"/>'

    cells = text("Zoë") + '<t:table-cell o:value-type="float" o:value="1.234"/>'
    rows = f"<t:table-row>{text('Name')}{text('Start')}</t:table-row>"
    rows += f"<t:table-row>{cells}</t:table-row>"
    tabs = f'<t:table t:name="a"><t:table-row>{text("Notes")}</t:table-row></t:table>'
    tabs += f'<t:table t:name="b">{rows}</t:table>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", tabs.replace("t:", "table:").replace(" o:", " office:"))
    assert read(tmp_path / "a.ods") == [("Zoë", 1.234)]
    assert "not read: tab 'a'" in capsys.readouterr().err


def test_whatever_lies_around_the_table_is_named(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("Ward 3\nname,start,\nBo,62,late\nSum,62\n")
    assert read(tmp_path / "a.csv") == [("Bo", 62)]
    assert "line 1 ('Ward 3'), line 4 ('Sum'), unnamed column 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "Bo,62\n", "no header row that names the column name and start"),
        ("a.csv", "name,start\nBo,1,5\n", "line 2: 3 cells, but 2 columns"),
        ("a.csv", "name,start,\nBo,1,5\n", "line 2: 3 cells, but 2 columns"),
        ("a.csv", "name,start,Start\nBo,1,5\n", "two columns are called start"),
        ("a.csv", "name,start\n\nBo,#REF!\n", "line 3: start '#REF!' is not a time"),
        ("a.csv", 'name,start\nBo,"1,234"\n', "line 2: start '1,234' is ambiguous"),
        ("a.csv", 'start,name\n1,"Bo\n2,Al\n3,Jo\n', "quote"),
        ("a.xlsx", CLEAN, "not a workbook"),
    ],
)
def test_errors_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(DataError, match=message):
        read(tmp_path / name)


@given(st.text('=+-@a1,;"é', min_size=1))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("sheet") / "a.csv"
    write_sheet(path, ["name", "start"], [{"name": f"{text}x", "start": 2}])
    assert list(csv.reader(path.read_text("utf-8").splitlines()))[1][0][0] not in "=+-@"
    assert read(path) == [(f"{text}x", 2)]


@pytest.mark.parametrize("line", ["2,5\t40,0\t", "2,5\t40,0", "2,5;40,0;row", "2.5,40,a; b"])
def test_without_a_header_decimal_commas_do_not_separate(tmp_path, line):
    (tmp_path / "a.txt").write_text(line)
    [row] = read_sheet(tmp_path / "a.txt", {}, headerless=["start", "end", "label"])
    assert (row.time("start"), row.time("end")) == (2.5, 40)
