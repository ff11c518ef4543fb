"""Files as people save them give the clean file's table, or say what is wrong."""

import numpy as np
import pandas as pd
import pytest

from sktime_stability import StabilityWarning
from sktime_stability.files import Spelling, read_vintages

pytest.importorskip("pyarrow")

HEADER = "unique_id,cutoff,ds,ets"
ROWS = ["007,2024-01-07,2024-01-14,1234.5", "café,2024-01-07,2024-01-21,-0.25"]
CLEAN = "\n".join([HEADER, *ROWS, ""])
GERMAN = "unique_id;cutoff;ds;ets\n007;07.01.2024;14.01.2024;{}\ncafé;07.01.2024;21.01.2024;-0,25"


def dated(*spellings):
    text = CLEAN
    for day, spelling in zip(("07", "14", "21"), spellings, strict=True):
        text = text.replace(f"2024-01-{day}", spelling)
    return text


@pytest.fixture
def read(tmp_path):
    def read(content, **arguments):
        path = tmp_path / "week.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_vintages(path, **arguments).to_frame()

    return read


def assert_clean(frame):
    assert frame["unique_id"].tolist() == ["007", "café"]
    assert frame["cutoff"].tolist() == [pd.Timestamp("2024-01-07")] * 2
    assert frame["ds"].dt.day.tolist() == [14, 21]
    assert frame["ets"].tolist() == [1234.5, -0.25]
    assert list(frame) == HEADER.split(",")


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\n".join(f'"{line}"'.replace(",", '","') for line in (HEADER, *ROWS)),
    "decimal comma": GERMAN.format("1234,5"),
    "thousands point": GERMAN.format("1.234,5"),
    "thousands space": GERMAN.format("1\u202f234,5"),
    "thousands comma": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-0.25", "\u22120.25"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "letter case": CLEAN.replace("unique_id,cutoff,ds", "Unique ID,CUTOFF,Ds"),
    "title": 'Plan, week 1,,,,,\n\n"Exported; today"\n' + CLEAN,
    "excel hint": "sep=;\n" + GERMAN.format("1234,5"),
    "empty rows": "\n".join(
        [HEADER, "", ROWS[0], "  ", ",,,", ROWS[1], " , ,,", ",", ""]
    ),
    "empty column": CLEAN.replace("\n", ",\n"),
    "row numbers": f",{HEADER}\n0,{ROWS[0]}\n1,{ROWS[1]}",
    "day first": dated("07/01/2024", "14/01/2024", "21/01/2024"),
    "month first": dated("1/7/2024 0:00", "1/14/2024 0:00", "1/21/2024 0:00"),
    "month names": dated("7 Jan 2024", "14 JAN 2024", "21 jan 2024"),
    "compact": dated("20240107", "20240114", "20240121"),
    "midnight": dated("2024-01-07T00:00:00.000", "2024-01-14 00:00", "2024-01-21"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_gives_the_clean_table(read, content):
    assert_clean(read(content))


MONTHLY = dated("01/01/2024", "01/02/2024", "01/03/2024")
UNCLEAR = "unique_id;cutoff;ds;ets\ntea;1;2;1.234\n"
REFUSED = {
    "day or month": (MONTHLY, "'01/02/2024', and no date shows whether the day"),
    "short year": (
        dated("07/01/24", "14/01/24", "21/01/24"),
        "'07/01/24', which is not",
    ),
    "typo": (CLEAN.replace("01-21", "01-41"), "'2024-01-41', which is not a date like"),
    "serials": (dated("45298", "45305", "45312"), "serial numbers"),
    "some zoned": (CLEAN.replace("01-21", "01-21 00:00+01:00"), "not a date like"),
    "point or thousands": (UNCLEAR, "'1.234' in the column 'ets', and no number shows"),
    "both marks": (GERMAN.format("1234.5"), "mixes decimal points"),
    "spoilt cell": (CLEAN.replace("-0.25", "#DIV/0!"), "'#DIV/0!' in the column 'ets'"),
    "money": (CLEAN.replace("1234.5", "$5").replace("-0.25", "$6"), r"'\$5' in the"),
    "infinite": (CLEAN.replace("-0.25", "inf"), "infinite for series 'café'"),
    "totals": (CLEAN + "Total,,,1234.25", "no 'cutoff' in row 3 .*Total"),
    "cut short": (CLEAN + "tea,2024", "row of 2 cells under 4 column names"),
    "open quote": (CLEAN.replace("1234.5", '"1234.5'), "quote that is never closed"),
    "rounded id": (CLEAN.replace("007", "4.00123E+12"), "spreadsheet has rounded"),
    "no id": (
        CLEAN.replace("unique_id", "sku"),
        "no column 'unique_id'; it has .'sku'",
    ),
    "twice": (CLEAN.replace("ets", "ds"), "two columns named 'ds'"),
    "no rows": (HEADER, "no rows"),
    "empty": ("", "is empty"),
    "windows text": (CLEAN.encode("cp1252"), "not utf-8 text"),
    "late windows text": (
        (HEADER + f"\n{ROWS[0]}" * 999 + "\né,,,").encode("cp1252"),
        "not utf",
    ),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_spelling_settles_what_is_unclear(read):
    for form, part in (("%d/%m/%Y", "month"), ("%m/%d/%Y", "day")):
        dates = read(MONTHLY, spelling=Spelling(date_format=form))["ds"].dt
        assert getattr(dates, part).tolist() == [2, 3]
    for mark, value in ((".", 1.234), (",", 1234)):
        assert read(UNCLEAR, spelling=Spelling(decimal=mark))["ets"].tolist() == [value]
    for encoding in ("cp1252", "utf-16"):
        assert_clean(read(CLEAN.encode(encoding), spelling=Spelling(encoding=encoding)))
    steps = read(dated("45298", "45305", "45312"), spelling=Spelling("integer"))
    assert steps["ds"].tolist() == [45305, 45312]


def test_missing_values_and_text_columns(read):
    frame = read(
        "unique_id,cutoff,ds,a,b,shop,note,news\n"
        'NA,1,2,,n/a,001,late,1\nNA,1,3,NaN,2,002,12",0\nNA,1,4,3,#N/A,003,x,0\n'
    )
    assert frame["unique_id"].tolist() == ["NA"] * 3
    np.testing.assert_array_equal(frame[["a", "b"]].sum(), [3, 2])
    assert frame["shop"].tolist() == ["001", "002", "003"]
    assert frame["news"].tolist() == ["1", "0", "0"]


@pytest.mark.parametrize("names", [[7, 8], pd.Categorical(["7", "8"])])
def test_parquet_from_pandas_goes_with_a_csv_history(tmp_path, names):
    table = pd.DataFrame(
        {"unique_id": names, "cutoff": 1, "ds": 2, "ets": np.float32(3)}
    )
    table.set_axis([5, 9]).to_parquet(tmp_path / "week.parquet")
    (tmp_path / "sales.csv").write_text("unique_id,ds,y\n7,1,0\n7,2,4\n8,1,0\n8,2,9\n")
    vintages = read_vintages(tmp_path / "week.parquet", tmp_path / "sales.csv")
    assert vintages.models == ["ets"]
    from sktime.performance_metrics.forecasting import MeanAbsoluteError

    assert vintages.score(MeanAbsoluteError()).iloc[0, 0] == 3.5


def test_periods_in_parquet_stay_periods(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    table = pd.DataFrame(
        {"unique_id": "a", "cutoff": months[:1], "ds": months[1:], "m": 1.0}
    )
    table.to_parquet(tmp_path / "week.parquet")
    assert read_vintages(tmp_path / "week.parquet").to_frame()["ds"][0] == months[1]


def test_ids_that_differ_only_in_case_are_named(read):
    with pytest.warns(
        StabilityWarning, match="ids 'CAFÉ' and 'café', which differ only"
    ):
        assert len(read(CLEAN.replace("007", "CAFÉ"))) == 2
