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
from samples import ROOT, topics

from tellwhich.base import limits
from tellwhich.base.settings import setting_names
from tellwhich.cli import cli
from tellwhich.families import FAMILIES, family_named
from tellwhich.families.protocol import Job
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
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
    commands = [line for line in lines if line.startswith("tellwhich") and " serve " not in line]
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
