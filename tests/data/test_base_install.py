"""Every reader works without pandas, which writes the files here."""

import json
from pathlib import Path

import pandas as pd
from base_install import run_in_base_install

ROWS = [[f"Le colis {n} est arrivé abîmé et je suis très déçu", ["delivery", "billing"][n % 2]] for n in range(6)]
READ_EACH = """
import json, tellwhich
found = {name: tellwhich.read(name) for name in sys.argv[1:]}
print(json.dumps({name: sorted(zip(data.texts, data.labels)) for name, data in found.items()}))
"""


def test_every_format_is_read(here):
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    frame["created"] = pd.to_datetime([1_700_000_000_000_000_001 + n for n in range(6)], unit="ns")
    frame.to_csv("t.csv", index=False)
    frame.to_csv("t.tsv.gz", sep="\t", index=False)
    frame.to_csv("windows.csv", sep=";", encoding="cp1252", index=False)
    frame.to_json("t.json", date_format="iso")
    frame.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    frame.to_excel("t.xlsx", index=False)
    frame.astype({"label": "category"}).to_parquet("t.parquet")
    Path("fasttext.txt").write_text("".join(f"__label__{label} {text}\n" for text, label in ROWS), "utf-8")
    for number, (text, label) in enumerate(ROWS):
        Path("folder", label).mkdir(parents=True, exist_ok=True)
        Path("folder", label, f"{number}.txt").write_text(text, "utf-8")

    names = [path.name for path in here.iterdir()]
    assert json.loads(run_in_base_install(READ_EACH, *names)) == dict.fromkeys(names, ROWS)
