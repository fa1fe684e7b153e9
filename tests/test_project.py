"""The docs stay true, and the package works away from its checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import click
import numpy as np
import pytest
from in_process import call
from samples import ROOT, topics

from tellwhich.base import limits
from tellwhich.base.settings import setting_names
from tellwhich.cli import cli
from tellwhich.cli.help import COMMANDS, OPTIONS
from tellwhich.data.reading import MEMORY_ROWS
from tellwhich.evaluation.plain_terms import MEANINGS
from tellwhich.families import FAMILIES, family_named
from tellwhich.families.protocol import Job
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.labelling.learning.meanings import MOST_TEXTS
from tellwhich.labelling.web.views import SHOWN_CHARACTERS
from tellwhich.model.saved_names import SAVED_NAMES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


@pytest.mark.parametrize("path", [ROOT / "README.md", ROOT / "docs/quick-start.md"], ids=lambda path: path.name)
def test_the_examples_run(path, here):
    shutil.copytree(ROOT / "examples", "examples")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"```(sh|python)\n(.*?)```", path.read_text(), re.S)
    lines = [line for kind, block in blocks if kind == "sh" for line in block.splitlines()]
    commands = [line for line in lines if re.match("tellwhich (?!serve|label)", line)]  # Those wait for a person.
    assert len(commands) >= 3
    subprocess.run(["sh", "-ec", "\n".join(commands)], env=environment, check=True)
    subprocess.run([sys.executable, "-c", "".join(block for kind, block in blocks if kind == "python")], check=True)


def test_every_command_option_setting_and_kind_is_documented():
    commands = {**cli.commands, **{f"vectors {name}": own for name, own in cli.commands["vectors"].commands.items()}}
    options = {
        name
        for own in commands.values()
        for given in own.params
        if isinstance(given, click.Option)
        for name in given.opts
    }
    assert [name for name in [*commands, *options] if name not in page("reference")] == []
    settings = {setting for name in FAMILIES for setting in setting_names(family_named(name))}
    assert [name for name in [*FAMILIES, *settings] if f"`{name}`" not in page("choosing-a-model")] == []
    assert [kind for kind in SAVED_NAMES if f"`{kind}`" not in page("model-format")] == []
    stated = (limits.TEXT_CHARACTERS, limits.JSON_DEPTH, limits.CLASSES, limits.SHEET_CELLS, limits.PACKING_RATIO)
    assert [limit for limit in stated if f"{limit:,}" not in page("your-data")] == []


def test_the_labelling_page_s_limits_are_stated_and_the_glossary_has_the_commands_meanings():
    stated = (MEMORY_ROWS, limits.LABELLING_CLASSES, limits.TYPED_CHARACTERS, MOST_TEXTS, SHOWN_CHARACTERS)
    assert [limit for limit in stated if f"{limit:,}" not in page("labelling").split("## Limits")[1]] == []
    glossary = dict(re.findall(r"^\| (.+?) \| (.+) \|$", page("glossary"), re.M))
    shared = glossary.keys() & MEANINGS.keys()
    assert len(shared) >= 10 and [term for term in shared if glossary[term] != MEANINGS[term]] == []


def test_help_lists_every_command_and_groups_only_real_options():
    assert sorted(name for group in COMMANDS.values() for name in group) == sorted(cli.commands)
    real = {given.opts[-1] for own in cli.commands.values() for given in own.params}
    assert real >= set(" ".join(OPTIONS.values()).split())
    for name, own in cli.commands.items():
        shown = call(name, "--help").stdout
        assert [given.name for given in own.params if given.opts[-1][0] == "-" and given.opts[-1] not in shown] == []


def test_the_architecture_page_s_family_trains():
    names = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", page("architecture"), re.S)[1], names)
    data = topics(300, clarity=1)
    job = Job(FeatureStore(data.inputs), data.targets(), Relations.none(300))
    fit = names["Centroid"]().learner(job).fit(np.arange(200), np.arange(200, 300))
    assert (
        np.mean(fit.predictor.scores(FeatureStore(data.inputs))[200:].argmax(axis=1) == job.targets.labels[200:]) > 0.9
    )


def test_links_lead_somewhere():
    links = [(path, link) for path in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text())]
    assert links
    assert [link for path, link in links if not (path.parent / link).exists()] == []


def test_the_wheel_runs_the_main_job_read_only_and_with_no_home(here):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", "site", ROOT],
        check=True,
    )
    # Files where folders would be needed stop even the superuser from caching compiled code.
    Path("nowhere").touch()
    for folder in {path.parent for path in Path("site").rglob("*.py")}:
        (folder / "__pycache__").touch()
    paths = os.pathsep.join([str(here / "site"), sysconfig.get_path("purelib")])
    environment = {"PYTHONPATH": paths, "HOME": str(here / "nowhere"), "HF_HUB_OFFLINE": "1"}
    arguments = ["train", ROOT / "examples/tickets.csv", "--json"]
    done = subprocess.run(
        [sys.executable, "-S", "-m", "tellwhich", *arguments], env=environment, stdout=subprocess.PIPE, check=True
    )
    assert 0.25 < json.loads(done.stdout)["estimate"]["value"] < 1
    assert Path("tickets.html").exists()
