"""An option that says how to read a file is honoured or refused."""

from pathlib import Path

import pandas as pd
import pytest
from in_process import call

import tellwhich
from tellwhich import InputError

FRAME = pd.DataFrame({"text": ["it is late", "it cost too much"], "label": ["delivery", "billing"]})
OPTIONS = {"separator": ",", "encoding": "utf-8", "header": True, "sheet": "Sheet1"}
HONOURED = {
    "t.csv": {"separator", "encoding", "header"},
    "t.xlsx": {"header", "sheet"},
    "t.parquet": set(),
    "t.jsonl": {"encoding"},
    "lists.json": {"encoding", "header"},
    "fasttext.txt": {"encoding"},
    "folder": {"encoding"},
}
# With a separator, any file of text is read as delimited, however it looks.
MADE_DELIMITED = {"t.jsonl", "lists.json", "fasttext.txt"}


@pytest.fixture(autouse=True)
def files(here):
    FRAME.to_csv("t.csv", index=False)
    FRAME.to_excel("t.xlsx", index=False)
    FRAME.to_parquet("t.parquet")
    FRAME.to_json("t.jsonl", orient="records", lines=True)
    pd.DataFrame([list(FRAME), *FRAME.to_numpy()]).to_json("lists.json", orient="values")
    Path("fasttext.txt").write_text("".join(f"__label__{label} {text}\n" for text, label in FRAME.to_numpy()))
    for text, label in FRAME.to_numpy():
        Path("folder", label).mkdir(parents=True)
        Path("folder", label, "1.txt").write_text(text)


@pytest.mark.parametrize("name", HONOURED)
def test_a_format_takes_its_own_options_and_refuses_the_others(name):
    data = tellwhich.read(name, **{option: OPTIONS[option] for option in HONOURED[name]})
    assert sorted(data.texts) == sorted(FRAME["text"])
    for option in OPTIONS.keys() - HONOURED[name] - ({"separator"} if name in MADE_DELIMITED else set()):
        with pytest.raises(InputError, match=f"--{option} .* no effect on {name}"):
            tellwhich.read(name, **{option: OPTIONS[option]})


def test_an_option_need_apply_to_only_one_of_several_files():
    assert len(tellwhich.read(["t.parquet", "t.xlsx", "t.csv"], **OPTIONS)) == 6
    with pytest.raises(InputError, match="--sheet"):
        tellwhich.read(["t.parquet", "t.csv"], **OPTIONS)


@pytest.mark.parametrize("arguments", ["t.csv --sheet One", "t.parquet --no-header", "t.csv t.jsonl --sheet One"])
def test_predict_refuses_them_too_and_writes_nothing(model_file, arguments):
    with pytest.raises(InputError, match="(--sheet|--no-header) is for"):
        call("predict", model_file, *arguments.split(), "-o", "out.csv")
    assert not Path("out.csv").exists()
