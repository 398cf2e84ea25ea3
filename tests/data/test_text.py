import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eqsmith.data import read
from eqsmith.errors import InputError

T = np.arange(12) / 2
A, B = np.round(1500 * np.cos(T), 2), np.round(np.sin(T), 4)
ROWS = [f"{t},{a},{b}" for t, a, b in zip(T, A, B, strict=True)]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "t,a,b\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read_text(tmp_path):
    def call(text, codec="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(codec))
        return read(path, **options)

    return call


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": "t,a,b\n" + "".join(f'{t},"{a:,}",{b}\n' for t, a, b in zip(T, A, B, strict=True)),
    "windows": CLEAN.replace("\n", ",\r\n"),
    "titles": "Trial 3, 2024\nrate,2,2\n\n" + CLEAN,
    "comments": "# made today\n" + CLEAN.replace("\n3.0", "\n# pause, 1, 2\n\n3.0"),
    "header in a comment": "# t a b\n" + BODY.replace(",", " "),
    "separator line": "sep=;\n" + EUROPEAN,
    "units row": "t,a,b\ns,mV,kg\n" + BODY,
    "units twice": "t,a (m),b\n-,m,-\n" + BODY,
    "units in headers": "t (s)  a [V]  b(m)\n" + BODY.replace(",", " "),
    "repeated header": CLEAN.replace("\n3.0", "\nt,a,b\n3.0"),
    "total": CLEAN + "Total,3,4\nExported by hand\n",
    "minus signs": CLEAN.replace("-", "−"),
    "row numbers": ",t,a,b\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS)),
    "no last newline": CLEAN.strip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(read_text, form):
    run = read_text(FORMS[form]).runs[0]
    assert list(run.fields) == ["a", "b"]
    assert_array_equal([run.axes["t"], *run.fields.values()], [T, A, B])


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Höhe", "débit", "a"])
def test_encodings(read_text, codec, name):
    found = read_text(f"t,{name} [°C],b [µm]\n" + BODY, codec)
    assert found.units == {name: "°C", "b": "μm"}


@pytest.mark.parametrize("name", ["é", "θ", "Größe", "温度", "ñ"])
def test_valid_utf8_is_never_taken_for_another_encoding(read_text, name):
    assert read_text(f"t,{name},b\n" + BODY.replace("-", "−")).domain.fields == (name, "b")
    assert (
        read_text(f"t,{name},b\n" + BODY, "utf-16-le", encoding="utf-16-le").domain.fields[0]
        == name
    )


def test_no_header(read_text):
    assert read_text(BODY).domain.fields == ("c1", "c2")


@pytest.mark.parametrize("token", ["", "NaN", "n/a", "-", "#DIV/0!", "inf"])
@pytest.mark.parametrize("row", [0, 1, 11])
def test_missing_cells(read_text, token, row):
    text = CLEAN.replace(ROWS[row], f"{T[row]},{token},{B[row]}")
    assert_array_equal(read_text(text).runs[0].fields["a"], np.where(T[row] == T, np.nan, A))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S+02:00",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d %b %Y %H:%M",
        "%Y/%m/%d %H:%M",
        "%Y-%m-%d,%H:%M",
        "%H:%M:%S",
    ],
)
def test_dates(read_text, form):
    dates = pd.date_range("2024-02-12 08:00", periods=12, freq="5h").strftime(form)
    header = "date,time,a\n" if "," in form else "time,a\n"
    found = read_text(header + "".join(f"{d},{a}\n" for d, a in zip(dates, A, strict=True)))
    assert found.units == {"time": "h"}
    assert_allclose(np.diff(found.runs[0].axes["time"]), 5)
    assert_array_equal(found.runs[0].fields["a"], A)


def test_ambiguous_dates_need_the_option(read_text):
    text = "date,a\n" + "".join(f"{n + 1:02}/02/2024,{a}\n" for n, a in enumerate(A))
    with pytest.raises(InputError, match="day_first"):
        read_text(text)
    assert read_text(text, day_first=True).runs[0].axes["date"][1] == 1
    assert read_text(text, day_first=False).runs[0].axes["date"][1] == 31


def test_ambiguous_commas_need_the_option(read_text):
    text = "t,a\n" + "".join(f'{n},"1,{200 + n}"\n' for n in range(9))
    with pytest.raises(InputError, match="option decimal"):
        read_text(text)
    assert read_text(text, decimal=",").runs[0].fields["a"][1] == 1.201
    assert read_text(text, decimal=".").runs[0].fields["a"][1] == 1201


def test_matrices(read_text):
    matrix = np.round(np.cos(T[:, None] + np.arange(6)), 3)
    lines = [",".join(map(str, row)) for row in matrix]
    bare = read_text("\n".join(lines), axes=["t=0:1", "x=0:1"])
    assert_array_equal(bare.runs[0].fields["u"], matrix)
    for corner in ("", "t"):
        rows = "".join(f"{t},{line}\n" for t, line in zip(T, lines, strict=True))
        run = read_text(f"{corner},0.1,0.2,0.3,0.4,0.5,0.9\n{rows}").runs[0]
        assert_array_equal(run.fields["u"], matrix)
        assert run.axes["x"][-1] == 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("t,a,b\n", "No rows"),
        (CLEAN[: CLEAN.rindex(",") - 2], "truncated"),
        (CLEAN.replace(str(A[5]), "broken"), "'broken' in data row 5"),
        (CLEAN.replace(str(A[0]), "broken"), "'broken' in data row 0"),
        (CLEAN.replace("\n0.0", "\nabout 0"), "'about 0' in data row 0"),
        (CLEAN.replace(str(A[5]), "12\x003"), "in data row 5"),
        (CLEAN.replace(str(A[5]), "12 mV"), "mixes units"),
        (CLEAN.replace(str(A[5]), "12,5"), "4 cells"),
        (CLEAN.replace(".", ","), "header has 3 names"),
        (CLEAN.replace(str(A[5]), "").replace(",", " "), "2 cells"),
        (CLEAN.replace(str(A[5]), '"1'), "quote"),
        ("\0\1\2" * 50, "not text|No rows"),
    ],
)
def test_bad_text_names_the_file_and_the_cause(read_text, text, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*({message})"):
        read_text(text)


COMSOL = ["Time (s)", "Temperature (K), Point: 1", "Pressure (Pa), Point: 1"]


@pytest.mark.parametrize("start", ["% Model: rod\n% ", ""])
@pytest.mark.parametrize("separator", ["   ", ","])
def test_names_that_hold_the_separator(read_text, start, separator):
    found = read_text(start + separator.join(COMSOL) + "\n" + BODY.replace(",", separator))
    assert found.units == {"Time": "s", "Temperature_Point_1": "K", "Pressure_Point_1": "Pa"}
    assert_array_equal(found.runs[0].fields["Temperature_Point_1"], A)


def test_a_header_that_does_not_split_is_not_guessed_at(read_text):
    found = read_text(f"% {' '.join(COMSOL)}\n" + BODY.replace(",", " "))
    assert (found.domain.fields, found.units) == (("c1", "c2"), {})
    with pytest.raises(InputError, match="5 names, but the rows have 3"):
        read_text(", ".join(COMSOL) + "\n" + BODY)
    assert read_text("t,a,b,notes\n" + BODY).domain.fields == ("a", "b")


def test_digits_after_many_zeros(read_text):
    text = "t,a\n" + "".join(f"{t},{a:.30f}\n" for t, a in zip(T, A * 1e-19, strict=True))
    assert_allclose(read_text(text).runs[0].fields["a"], A * 1e-19, rtol=1e-10)


@pytest.mark.parametrize("labels", [("Low", "None"), ("None", "NA"), ("10", "None")])
def test_labels_that_look_like_missing_values(read_text, labels):
    first, second = labels
    rows = [f"{first},{t},{a}\n{second},{t},{b}\n" for t, a, b in zip(T, A, B, strict=True)]
    text = "drug,t,a\n" + "".join(rows)
    assert_array_equal(read_text(text, where={"drug": second}).runs[0].fields["a"], B)
    assert_array_equal([run.fields["a"] for run in read_text(text, runs="drug").runs], [A, B])
