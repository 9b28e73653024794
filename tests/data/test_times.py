"""Dates and times: their spellings, what training settles about them, and what is refused."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dbncli.data.fields.settling import settle
from dbncli.data.fields.values import SchemaReader
from dbncli.errors import InputError, RowError
from dbncli.settings.reading import InMemory

EPOCH = dt.datetime(1970, 1, 1)
MOMENTS = [
    dt.datetime(1995, 1, 1) + dt.timedelta(minutes=int(minutes))
    for minutes in np.random.default_rng(0).integers(0, 16_000_000, 300)
]
SECONDS = np.array([(moment - EPOCH).total_seconds() for moment in MOMENTS])
MIDNIGHTS, CLOCKS = SECONDS // 86400 * 86400, SECONDS % 86400


def csv(**columns):
    rows = zip(*columns.values(), strict=True)
    lines = (",".join(f'"{cell}"' for cell in row) + f",{i % 7}.5\n" for i, row in enumerate(rows))
    return ",".join(columns) + ",x\n" + "".join(lines)


def seconds(data, schema=None, column=0):
    return SchemaReader(data, schema or settle(data)).seconds(column)


def at(*moments):
    return [(dt.datetime.fromisoformat(moment) - EPOCH).total_seconds() for moment in moments]


STAMPS = [
    *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S.000+05:30", "%Y%m%dT%H%M%S"),
    *("%Y/%m/%d %H:%M:%S -0800", "%Y-%m-%d %H:%M:%S UTC", "%d/%m/%Y %H.%M.%S", "%d.%m.%y, %H:%M"),
    *("%-m/%-d/%y %-I:%M %p", "%-m/%-d/%Y, %-I:%M:%S\u202f%p", "%a, %d %b %Y %H:%M:%S GMT"),
    *("%A, %B %-d, %Y at %-I:%M%P", "%a %b %e %H:%M:%S %Y", "%d%b%Y:%H:%M:%S", "%d-%b-%y %Hh%M"),
    "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)",
]
DATES = [
    *("%Y-%m-%d", "%Y.%m.%d.", "%d/%m/%Y", "%m/%d/%Y", "%-d. %-m. %Y", "%d.%m.%y", "%m-%d-%y"),
    *("%-d %B %Y", "%b. %-dth, %Y", "%Y-%b-%d", "%a %d/%m/%y"),
]
TIMES = ["%H:%M", "%-H:%M", "%H:%M:%S", "%H.%M.%S", "%-I:%M %p", "%I:%M:%S.000%P", "%H:%M:%S+01:00"]


@pytest.mark.parametrize("spelling", STAMPS + DATES + TIMES)
def test_spellings(read, spelling):
    expected = SECONDS if spelling in STAMPS else MIDNIGHTS if spelling in DATES else CLOCKS
    data = read(csv(when=[moment.strftime(spelling) for moment in MOMENTS]))
    np.testing.assert_array_equal(seconds(data), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-31 24:00", "2024-02-29"], at("2024-02-01", "2024-02-29")),
        (["2024-01-31 00:00:00.25", "1 May 1888"], at("2024-01-31 00:00:00.25", "1888-05-01")),
        (["2024-01", "Sept 2024"], at("2024-01-01", "2024-09-01")),
        (["12 am", "12:30 p.m.", "24:00"], [0, 45000, 0]),
        (["10.10.00", "11.12.00"], [36600, 40320]),
        (["31/12/49", "31/12/69"], at("2049-12-31", "1969-12-31")),
        (["31/12/38", "31/12/49", "31/12/51"], at("1938-12-31", "1949-12-31", "1951-12-31")),
        (["2024-01-31", "", "NaT", "NA", "1970-01-01"], [*at("2024-01-31"), *[np.nan] * 3, 0]),
    ],
)
def test_corners(read, cells, expected):
    np.testing.assert_array_equal(seconds(read(csv(when=cells))), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.0.12", "2.1.11", "3.1.10"],
        ["12:30", "14:05", "21:59", "47:10"],
        ["2010-11", "2011-12", "2012-13"],
        ["8:00-12:00", "12:00-18:00"],
        ["12 marks 2020", "13 marks 2020"],
        ["10-20", "20-30"],
    ],
)
def test_codes_that_resemble_times_are_categories(read, cells):
    assert settle(read(csv(c=cells * 9))).fields[0].kind == "category"


def test_one_date_is_left_out_and_dates_can_be_asked_for_as_categories(read):
    data = read(csv(a=["01/02/2024", ""] * 9, b=["01/02/2024", "02/02/2024"] * 9))
    assert [each.kind for each in settle(data, categorical=[1]).fields[:2]] == ["date", "category"]


def test_an_open_order_is_refused_until_an_option_or_another_column_settles_it(read):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"line 3, column when: '01/02/2024'.*--day-first or"):
        settle(read(csv(when=cells)))
    assert seconds(read(day_first=True))[1:] == at("2024-02-01")
    assert seconds(read(month_first=True))[1:] == at("2024-01-02")
    assert seconds(read(csv(when=cells, end=["01/13/2024", "01/02/2024"])))[1:] == at("2024-01-02")
    with pytest.raises(InputError, match="only one"):
        read(day_first=True, month_first=True)


def test_a_year_of_two_digits_that_may_come_first_is_refused(read):
    with pytest.raises(InputError, match="may begin or end with its year"):
        settle(read(csv(when=[f"24-01-{day:02}" for day in range(1, 32)])))


def test_later_files_are_read_in_the_stored_order(read):
    schema = settle(read(csv(when=["13/02/2024", "14/02/2024"])))
    later = read(csv(when=["01/02/2024", "2024-03-04T05:06"]))
    assert seconds(later, schema).tolist() == at("2024-02-01", "2024-03-04 05:06")
    with pytest.raises(RowError, match=r"line 3, .* has its month first.*give --month-first"):
        seconds(read(csv(when=["01/02/2024", "01/13/2024"])), schema)
    assert seconds(read(month_first=True), schema).tolist() == at("2024-01-02", "2024-01-13")


def test_a_model_that_knows_no_order_guesses_none(read):
    schema = settle(read(csv(when=["2024-02-13", "2024-02-14"])))
    with pytest.raises(RowError, match=r"line 3, .*--day-first or --month-first"):
        seconds(read(csv(when=["13/02/2024", "01/02/2024"])), schema)
    with pytest.raises(RowError, match=r"line 2, .*'22-12-03' does not show the order"):
        seconds(read(csv(when=["22-12-03", "22-12-04"])), schema)


@pytest.mark.parametrize("stray", ["2023-02-29", "0000-00-00", "soon", "45321", "10:30"])
def test_an_unreadable_cell_is_refused_with_a_fix_that_works(read, stray):
    content = csv(when=["2024-01-01", "NA", stray, "2024-01-02", "2024-01-03"])
    with pytest.raises(RowError, match=f"line 4, column when: '{stray}' is not a date") as error:
        seconds(read(content))
    words = str(error.value).split("--missing=")[1].split(";")[0].split(",")
    assert np.isnan(seconds(read(missing=words))).tolist() == [False, True, True, False, False]


def test_a_date_can_mean_a_missing_cell(read):
    data = read(csv(when=["1900-01-01", "2024-01-02", "2024-01-03"]), missing=["1900-01-01"])
    assert np.isnan(seconds(data)).tolist() == [True, False, False]


def test_declared_times_keep_their_wall_clock(read):
    stamps = pd.Series(MOMENTS)
    frame = pd.DataFrame({"a": stamps, "b": stamps.dt.date, "c": stamps.dt.time})
    frame["d"] = stamps.dt.tz_localize("Asia/Tokyo")
    frame["e"] = stamps.dt.to_period("D")
    frame.to_parquet("data")
    for data in (read(), read(source=[InMemory(frame)])):
        for column, expected in enumerate([SECONDS, MIDNIGHTS, CLOCKS, SECONDS, MIDNIGHTS]):
            np.testing.assert_array_equal(seconds(data, column=column), expected)


def test_a_spreadsheets_dates_and_times(read):
    book = openpyxl.Workbook()
    for row in [("a", "b", "c", "x"), *((m, m.date(), m.time(), 0.5) for m in MOMENTS)]:
        book.active.append(row)
    book.save("data")
    data = read()
    for column, expected in enumerate([SECONDS, MIDNIGHTS, CLOCKS]):
        np.testing.assert_allclose(seconds(data, column=column), expected, rtol=0, atol=0.01)


def test_an_arff_file_declares_the_order(read):
    header = "@relation r\n@attribute a date \"MM/dd/yy'T'HH\"\n@attribute x real\n@data\n"
    data = read(header + "01/02/24T05,1\n01/03/24T06,2\n")
    assert seconds(data).tolist() == at("2024-01-02 05:00", "2024-01-03 06:00")
