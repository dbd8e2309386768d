import numpy as np
import pytest

from htlcheck import InputError
from htlcheck.inputs.curves import Columns, read_results
from htlcheck.inputs.tables import open_table

CLEAN = "method,n,mean error\na,250,0.5\na,1000,0.25\na,4000,0.125\n"


def read(tmp_path, text, decimal=None):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    table = open_table(path, ["n", "mean error", "method"])
    curves = read_results(table, Columns("n", ["mean error"], ["method"]), decimal=decimal)[0]
    return {data.id: (data.values["size"], data.values["risk"]) for data in curves}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("000", ".000"),
        "Results for n, by method\n\n,,\n" + CLEAN.replace("\n", ",,\n\n"),
        CLEAN.replace("method,n,mean error", ' Method , "N",MEAN_ERROR').replace("a,4", "A,4"),
        CLEAN.replace("1000", '"1,000"').replace("0.25", "25%").replace("0.5", "5E-1"),
        CLEAN.replace("a,1000", "# a comment\nmethod,n,mean error\na,1 000"),
        CLEAN.replace("a,250", "a\0,250").replace("a,4", "\u200ba \ufeff,4") + "\x1a",
        CLEAN.replace("a,250", "\x1b[32ma\x1b[0m,250"),
        CLEAN.replace("method", "method\u2060").replace("0.25", "\u200e0.25\0"),
        CLEAN.replace("method,n,mean error", ",,mean\n,,error\nmethod,n,"),
        "Exported,today\n," + CLEAN.replace("\na", "\n0,a"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    np.testing.assert_array_equal(
        read(tmp_path, text)["a"], [[250, 1000, 4000], [0.5, 0.25, 0.125]]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        (CLEAN + "Total,5250,0.875\n", "line 5: this is a row of totals"),
        ("method,n,mean error\n", "no rows"),
        (CLEAN.replace("mean error", "mean eror"), "did you mean 'mean eror'"),
        (CLEAN.replace("0.25", "oops"), "line 3, column 'mean error': 'oops'"),
        (CLEAN.replace("0.25", ""), "line 3.*empty at size 1000"),
        (CLEAN.replace("1000", "0"), "line 3.*sizes must be positive"),
        (CLEAN.replace("0.25", "0,25"), "line 3: 4 cells"),
        (CLEAN.replace("a,1000", ",1000"), "merged cells"),
        (CLEAN.replace("a,1000", "\u200b,1000"), "merged cells"),
        ("method;n;mean error\na;1,000;4\na;2,000;3\na;4,000;2", "ambiguous"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_faults_name_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


NOTED = "method,n,mean error,note\na,250,0.5,{}\na,1000,0.25,{}\na,4000,0.125,{}\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (NOTED.format("ok", '"again', "ok"), 3),
        (NOTED.format("ok", "ok", '"again'), 4),
        (NOTED.format('"again', "ok", '"fine"'), 2),
        (NOTED.format('"again', "ok", 'fine"'), 2),
        (NOTED.format("ok", '"', '"'), 3),
        (NOTED.format("ok", '"', '"').replace("\n", "\r"), 3),
        (NOTED.format('"again', "", 'fine"').replace(",\n", "\n").replace(",", "\t"), 2),
        (NOTED.format('"two\nlines"', '"again', "ok"), 4),
        (NOTED.format('ok"', "ok", "ok").replace("note", '"note'), 1),
        (CLEAN.replace("a,250", '"a,250').replace("a,1000", 'a",1000'), 2),
        (CLEAN.replace("mean", '"mean'), 1),
        ('"A title\n' + CLEAN, 1),
        pytest.param(NOTED.format("", '"again', "") + "a,9,1,ok\n" * 20_000, 3, id="long"),
    ],
)
def test_a_stray_quote_is_an_error_that_names_its_line(tmp_path, text, line):
    with pytest.raises(InputError, match=rf"line {line}\b") as error:
        read(tmp_path, text)
    assert "quote" in str(error.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    "text",
    [
        NOTED.format('"two\nlines, or so"', '"a ""word"""', 'a 5" disk'),
        NOTED.format('"try\n2 of 3"', "", "").replace("mean error", '"mean\nerror"'),
        NOTED.format('"x"  ', '"y"', '"z" ').replace("a,", '"a"  , '),
        f"```csv\n{CLEAN}```\n",
        '"Results" of a run\n' + CLEAN,
        '"method";"n";"mean error"\n"a";250;0.5\n"a";1000;0.25\n"a";4000;0.125\n',
    ],
)
def test_quotes_that_are_meant(tmp_path, text):
    assert read(tmp_path, text)["a"][1].tolist() == [0.5, 0.25, 0.125]


def test_the_decimal_option_settles_ambiguity(tmp_path):
    text = "method;n;mean error\na;1,000;4"
    assert [read(tmp_path, text, mark)["a"][0][0] for mark in ".,"] == [1000, 1]


def test_the_command_gives_verdicts_and_spares_its_input(cli, tmp_path, blank_figures):
    (tmp_path / "replicates.csv").write_text(CLEAN)
    command = ("rate", "replicates.csv", "--size", "n", "--risk", "mean error")
    assert [cli(*command, "--predicted", p).exit_code for p in (-0.5, -1)] == [0, 1]
    assert cli(*command).exit_code == 0
    assert cli(*command, "--out", ".").exit_code == 2
    assert (tmp_path / "replicates.csv").read_text() == CLEAN
