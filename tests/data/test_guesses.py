"""What is guessed from a file's first rows holds for the rest, or reading stops at the line that breaks it."""

import csv
import io
import json
import os
import sys

import pytest
from click.testing import CliRunner

import tellwhich
from tellwhich import InputError
from tellwhich.cli import cli
from tellwhich.data import source


def tickets(count):
    return [(f"my order {n} is late", ["billing", "login", "delivery"][n % 3]) for n in range(count)]


def lines(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def read(path, contents, **options):
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return tellwhich.read(path, **options)


def pairs(data):
    return list(zip(data.texts, data.labels, strict=True))


def piped(monkeypatch, contents):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(contents.encode())))
    return tellwhich.read("-")


@pytest.fixture
def predicted(model_file, tmp_path):
    def predict(name, contents, *options):
        (tmp_path / name).write_text(contents)
        arguments = ["predict", str(model_file), str(tmp_path / name), "-o", str(tmp_path / "out.csv"), *options]
        done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))

    return predict


@pytest.mark.parametrize("header", [("text", "type", "channel"), ("Details", "Kind", "Via")])
@pytest.mark.parametrize("odd_rows", [[0], [8], [8, 20, 40]])
@pytest.mark.parametrize("options", [{}, {"header": True}])
def test_a_row_of_values_that_are_also_names_does_not_replace_the_header(tmp_path, header, odd_rows, options):
    rows = [(*row, ["web", "phone"][n % 2]) for n, row in enumerate(tickets(60))]
    for place in odd_rows:
        rows[place] = (rows[place][0], "complaint", "email")
    data = read(tmp_path / "t.csv", lines([header, *rows]), label=2, **options)
    assert (pairs(data), data.account.columns.label) == ([row[:2] for row in rows], header[1:2])


def test_predict_keeps_the_rows_above_values_that_are_also_names(predicted):
    rows = [[text, label, "web"] for text, label in tickets(60)]
    rows[8][1:] = ["complaint", "email"]
    assert [row[:3] for row in predicted("t.csv", lines([("text", "type", "channel"), *rows]))[1:]] == rows


def test_a_header_is_found_under_titles_that_are_as_wide_as_it(tmp_path):
    titles = [("Title", "Spring tickets"), ("Exported by", "Ann")]
    data = read(tmp_path / "t.csv", lines([*titles, ("text", "label"), *tickets(9)]))
    assert pairs(data) == tickets(9)
    assert "Skipped 2 title rows" in data.summary()


@pytest.mark.parametrize(
    "texts",
    [
        ["wrong order number", "my parcel is late", "it broke"],
        ["where is it", *["thanks a lot"] * 30],
        ["my parcel is late", "", "complaint", "", "it broke"],
    ],
)
def test_no_plain_line_is_taken_for_a_header_or_a_title(predicted, texts):
    assert [row[0] for row in predicted("t.txt", "\n".join(texts))[1:]] == texts


def test_the_first_rows_of_a_table_without_a_header_are_data(tmp_path):
    rows = [("is it on its way", "question"), *tickets(200), ("will it be long", "question")]
    assert pairs(read(tmp_path / "t.tsv", lines(rows, "\t"))) == rows
    data = read(tmp_path / "t.tsv", lines([("nobody has labelled this", ""), *tickets(9)], "\t"))
    assert (data.account.rows_read, data.notices) == (10, ["Set aside 1 row with no label."])


def test_a_header_without_known_names_is_announced_and_must_not_recur(tmp_path):
    rows = [("the one about a refund", "refund"), *tickets(2500)]
    assert "Took row 1 for the header" in read(tmp_path / "t.csv", lines(rows)).summary()
    rows.append(("another about a refund", "refund"))
    with pytest.raises(InputError, match="row 2,502 also holds 'refund'.*--no-header"):
        read(tmp_path / "t.csv", lines(rows))
    assert pairs(read(tmp_path / "t.csv", lines(rows), header=False)) == rows


@pytest.mark.parametrize("again", ["\ufefftext,label\n", '\ufeff"text","label"\n', "Text,Label\n"])
def test_the_header_of_a_joined_file_is_no_row(tmp_path, again):
    data = read(tmp_path / "t.csv", "text,label\n" + lines(tickets(6)) + again + lines(tickets(6)))
    assert (pairs(data), data.notices) == (2 * tickets(6), ["Skipped 1 row that repeated the header."])


@pytest.mark.parametrize("rest", ["label,text\nbilling,it is late\n", "text;label\nHi, it is late;billing\n"])
def test_a_joined_file_with_another_layout_stops_reading(tmp_path, rest):
    with pytest.raises(InputError, match="Row 2,502 .*another order, or with another separator"):
        read(tmp_path / "t.csv", "text,label\n" + lines(tickets(2500)) + rest)


@pytest.mark.parametrize(
    ("header", "sound", "odd"),
    [
        ("text,label,date", "{},{},2026-03-01", "Hello, it broke,login,2026-03-02"),
        ("text,label,date", "{},{},2026-03-01", "it cost 1,500 pounds,login,2026-03-02"),
        ("text,label,notes", "{},{},", "Hello, it broke,login,"),
        ("label,text,date", "{1},{0},2026-03-01", "login,Hello, it broke,2026-03-02"),
    ],
)
def test_a_separator_in_a_text_stops_reading_wherever_the_label_is(tmp_path, header, sound, odd):
    rows = [header, *(sound.format(*row) for row in tickets(20)), odd]
    with pytest.raises(InputError, match="Row 22 .*out of place"):
        read(tmp_path / "t.csv", "\n".join(rows))


def with_stray_quotes(first, last, count=5000):
    rows = tickets(count)
    rows[first] = ('"it began well', rows[first][1])
    rows[last] = ('the screen is 15"', rows[last][1])
    return rows


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(("first", "last"), [(3000, 3500), (3000, 3001), (10, 4000)])
def test_stray_quotes_that_pair_up_swallow_no_rows(tmp_path, monkeypatch, separator, first, last):
    rows = with_stray_quotes(first, last)
    contents = lines([("text", "label"), *rows], separator)
    assert pairs(read(tmp_path / "t", contents)) == rows
    assert pairs(piped(monkeypatch, contents)) == rows


def test_stray_quotes_past_the_head_are_read_in_a_file_and_named_in_a_pipe(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 2**16)
    rows = with_stray_quotes(4000, 4500)
    contents = lines([("text", "label"), *rows], "\t")
    assert pairs(read(tmp_path / "t", contents)) == rows
    with pytest.raises(InputError, match="Lines 4,002 to 4,502"):
        piped(monkeypatch, contents)


def test_stray_quotes_in_a_file_that_also_quotes_its_cells_are_named(tmp_path):
    opening = 'text,label\n"Hello, it broke",login\n'
    with pytest.raises(InputError, match="Lines 3,003 to 3,503"):
        read(tmp_path / "t.csv", opening + lines(with_stray_quotes(3000, 3500)))
    quoted_lines = 'text\tlabel\n"Great" it is\tlogin\n' + lines(tickets(2500), "\t") + '"two\nlines"\tlogin\n'
    with pytest.raises(InputError, match="line 2 .*line 2,503"):
        read(tmp_path / "t.tsv", quoted_lines)


@pytest.mark.parametrize("gap", [1, 2, 4])
def test_stray_quotes_a_few_lines_apart_are_named_too(tmp_path, gap):
    opening = 'text,label\n"Hello, it broke",login\n'
    with pytest.raises(InputError, match=f"Lines 13 to {13 + gap}"):
        read(tmp_path / "t.csv", opening + lines(with_stray_quotes(10, 10 + gap, 300)))


def test_stray_quotes_join_no_cells_and_swallow_no_unlabelled_rows(tmp_path, predicted):
    rows = [("sentence1", "sentence2", "label"), *[("it is late", "it is slow", "a")] * 5, ('"so', 'it is"', "b")]
    assert read(tmp_path / "t.tsv", lines(rows, "\t")).inputs.pairs[-1] == 'it is"'
    rows = [[str(n), text] for n, (text, _) in enumerate(with_stray_quotes(2100, 2102, 2200))]
    assert [row[:2] for row in predicted("t.tsv", lines([("id", "text"), *rows], "\t"))[1:]] == rows


def test_a_quoted_text_may_hold_lines_with_separators(tmp_path):
    rows = [*tickets(9), ("Hello, Ann\nit costs 1,500\nso, billing\nthanks", "billing"), ("a\tb\nc", "login")]
    for separator in ",\t":
        file = io.StringIO()
        csv.writer(file, delimiter=separator).writerows([("text", "label"), *rows])
        assert pairs(read(tmp_path / "t", file.getvalue())) == rows


@pytest.mark.parametrize(
    "text", ["my code is +AB12CD34 thanks", "see ~{<:Ky~} there", '<meta charset="koi8-r"> is shown']
)
def test_ascii_is_read_as_it_stands(tmp_path, text):
    rows = [(text, "login"), *tickets(6)]
    data = read(tmp_path / "t.tsv", lines([("text", "label"), *rows], "\t"))
    assert (pairs(data), data.notices) == (rows, [])


@pytest.mark.parametrize(
    "text", ["我的包裹还没有到", "I have waited for weeks and the parcel isn’t here, so refund me £5"]
)
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_one_cut_character_is_named_and_changes_no_other(tmp_path, text, end):
    sound = f"{text}\tlogin{end}".encode()
    cut = text.rstrip("5").encode()[:-1] + f"\tlogin{end}".encode()
    with pytest.raises(InputError, match="Line 42 .*utf-8"):
        read(tmp_path / "t.tsv", f"text\tlabel{end}".encode() + 40 * sound + cut + 40 * sound)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Le colis est arrivé abîmé et je suis très déçu", "cp1252"),
        ("Le colis est arrivé abîmé et je suis très déçu", "mac-roman"),
        ("Посылка не пришла и я хочу вернуть деньги", "cp1251"),
        ("我的包裹还没有到请尽快退款", "gbk"),
    ],
)
def test_an_encoding_is_told_from_accents_that_come_late(tmp_path, text, encoding):
    rows = [*tickets(2000), (text, "login")]
    data = read(tmp_path / "t.csv", lines([("text", "label"), *rows]).encode(encoding))
    assert pairs(data) == rows
    assert "Read the file as" in data.summary()


def test_an_encoding_that_cannot_be_told_is_asked_for(tmp_path):
    rows = [*tickets(3), ("Το δέμα δεν έφτασε ακόμα", "login")]
    contents = lines([("text", "label"), *rows]).encode("cp737")
    with pytest.raises(InputError, match="Line 5 .*--encoding"):
        read(tmp_path / "t.csv", contents)
    assert pairs(read(tmp_path / "t.csv", contents, encoding="cp737")) == rows


def test_a_folder_s_encoding_is_guessed_once_and_announced(tmp_path):
    texts = ["refund £20", "£5", "I was charged £35 twice and it’s wrong", "the café took my money and didn’t deliver"]
    (tmp_path / "billing").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / f"billing/{number}.txt").write_text(text, "cp1252")
    (tmp_path / "billing/8.txt").write_text("MZ owes me £9", "utf-8")
    (tmp_path / "billing/9.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    data = tellwhich.read(tmp_path)
    assert data.texts == [*texts, "MZ owes me £9"]
    assert "Read 4 files as Windows-1252" in data.summary()
    assert "Skipped 1 file holding no text" in data.summary()


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege there")
def test_linked_folders_are_read_and_all_that_is_left_out_is_counted(tmp_path):
    for name in ("data/billing/1.txt", "data/billing/.2.txt", "elsewhere/3.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"the text {name[-5]}")
    (tmp_path / "data/login").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/circle").symlink_to(tmp_path / "data")
    (tmp_path / "data/billing/broken.txt").symlink_to(tmp_path / "gone")
    data = tellwhich.read(tmp_path / "data")
    assert pairs(data) == [("the text 1", "billing"), ("the text 3", "login")]
    assert "Skipped 2 files holding no text" in data.summary()
    assert "Skipped 1 hidden file" in data.summary()


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t"])
@pytest.mark.parametrize(
    "record",
    [
        {"text": "it is late", "label": "a", "replies": [{"text": "sorry", "by": "us"}, {"text": "ok", "by": "me"}]},
        {"body": "it is late", "label": "a", "files": [{"name": "x.png"}], "history": [{"state": "open"}]},
        {"ticket": {"body": "it is late"}, "coding": {"label": "a"}},
    ],
)
def test_one_record_keeps_its_text_whatever_is_nested_in_it(tmp_path, name, record):
    assert pairs(read(tmp_path / name, json.dumps(record) + "\n")) == [("it is late", "a")]


def test_a_wrapper_gives_its_records_and_names_what_lay_beside_them(tmp_path):
    records = [{"text": text, "label": label} for text, label in tickets(4)]
    data = read(tmp_path / "t.json", json.dumps({"message": "Here you are", "tickets": records}))
    assert (pairs(data), data.notices) == (
        tickets(4),
        ["Read the records under 'tickets', and not 'message' beside them."],
    )


@pytest.mark.parametrize("keys", ["012", "xyz"])
def test_json_columns_give_every_row_that_any_of_them_has(tmp_path, keys):
    columns = {"label": dict(zip(keys[:2], "ab", strict=True)), "text": dict.fromkeys(keys, "it is late")}
    data = read(tmp_path / "t.json", json.dumps(columns))
    assert (data.labels, data.notices) == (["a", "b"], ["Set aside 1 row with no label."])


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ('["text", "label"]\n["it is late", "a"]\n{"text": "it broke", "label": "b"}\n', "Record 3"),
        ('{"columns": ["text", "label"], "data": [["it is late", "a"], ["Hi", "it broke", "b"]]}', "Record 2"),
        ('{"text": ["it is late", "it broke"], "label": ["a"]}', "2 in 'text', 1 in 'label'"),
    ],
)
def test_json_that_changes_shape_is_named(tmp_path, contents, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path / "t.json", contents)


def test_fasttext_marks_under_a_header_are_a_table_s_labels(tmp_path):
    rows = [(text, f"__label__{label}") for text, label in tickets(6)]
    assert pairs(read(tmp_path / "t.csv", lines(row[::-1] for row in [("text", "label"), *rows]))) == rows


def test_files_without_a_header_must_have_their_texts_in_one_place(tmp_path):
    (tmp_path / "a.tsv").write_text(lines(tickets(9), "\t"))
    (tmp_path / "b.tsv").write_text(lines((row[::-1] for row in tickets(9)), "\t"))
    assert pairs(tellwhich.read([tmp_path / "a.tsv", tmp_path / "a.tsv"])) == 2 * tickets(9)
    with pytest.raises(InputError, match="b.tsv has its texts in column 2"):
        tellwhich.read([tmp_path / "a.tsv", tmp_path / "b.tsv"])


def test_times_that_are_numbers_in_some_rows_and_dates_in_others_are_refused(tmp_path):
    rows = [(*row, f"2026-03-{n + 1:02}" if n < 20 else f"202604{n:02}") for n, row in enumerate(tickets(30))]
    (tmp_path / "t.csv").write_text(lines([("text", "label", "when"), *rows]))
    with pytest.raises(InputError, match="'20260420'.*'2026-03-01'"):
        tellwhich.train(tmp_path / "t.csv", time="when", fast=True)
