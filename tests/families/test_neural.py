import math
import zipfile
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import CUES, accuracy, paraphrases, topics

import tellwhich
from tellwhich.data.targets import Targets
from tellwhich.families import family_named
from tellwhich.families.neural import export, loop
from tellwhich.families.neural.progress_file import BestEpoch, Progress, Snapshot, load_snapshot, save_snapshot
from tellwhich.families.protocol import Job
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.search import lineup
from tellwhich.search.guide import advise

DATA = topics(300, clarity=1)
JOB = Job(FeatureStore(DATA.inputs), DATA.targets(), Relations.none(300))


@pytest.mark.parametrize(
    ("name", "settings"),
    [("cnn", {}), ("sepcnn", {"blocks": 3}), ("rnn", {"cell": "gru"}), ("stacked-rnn", {}), ("cnn-rnn", {})],
)
def test_padding_never_changes_a_score(name, settings):
    trainee = family_named(name, settings).learner(JOB).trainee(np.arange(300))
    network, feed = trainee.network.eval(), trainee.feed
    together = network(*feed.batch(np.arange(12)))
    alone = torch.cat([network(*feed.batch(np.array([row]))[:3]) for row in range(12)])
    assert torch.allclose(together, alone, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"depth": 0},
        {"depth": 2, "activation": "tanh"},
        {"activation": "sigmoid"},
        {"activation": "identity"},
        {"vectors": "skip-gram", "pooling": "max"},
    ],
)
def test_a_saved_mlp_scores_as_its_network_does(settings):
    trainee = family_named("mlp", settings).learner(JOB).trainee(np.arange(300))
    network = trainee.network.eval()
    expected = network(*trainee.feed.batch(np.arange(20))).detach().numpy()
    assert trainee.final_predictor().scores(JOB.store.take(range(20))) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("embeddings", "moves"), [("frozen", False), ("tuned", True)])
def test_pretrained_embeddings_move_only_if_tuned(embeddings, moves, tmp_path):
    lines = [f"{word} {place - 1} {1 - 2 * (place % 2)}\n" for place, cues in enumerate(CUES.values()) for word in cues]
    (tmp_path / "v.txt").write_text("".join(lines))
    learner = family_named("cnn", {"embeddings": embeddings, "vectors": tmp_path / "v.txt", "epochs": 2}).learner(JOB)
    live = learner.fit(np.arange(150), np.arange(150, 300)).predictor
    first, second = live.network.words.weight[live.tokens.source.numbers(CUES["login"][:2])]
    assert torch.equal(first, second) != moves


def test_early_stopping_ends_training_and_sets_the_last_fit():
    learner = family_named("mlp", {"epochs": 200, "learning_rate": 0.05}).learner(
        replace(JOB, targets=Targets.of(JOB.classes, np.sort(JOB.targets.labels)))
    )
    judged = learner.fit(np.arange(250), np.arange(250, 300)).curves
    assert len(judged["validation_loss"]) < 50
    assert len(learner.final_fit(np.arange(300)).curves["loss"]) == len(judged["loss"]) - 3


def test_fine_tuning_resumes_where_it_was_killed(checkpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("TELLWHICH_CACHE", str(tmp_path))
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    family, steps, measure = family_named("finetune", {"encoder": checkpoint, "epochs": 2}), [], loop.Loop.measure
    rows = np.arange(100), np.arange(100, 130)
    unbroken = family.learner(replace(JOB, cache=False)).fit(*rows).scores

    def counting(self, batch):
        steps.append(1)
        if len(steps) == 26:
            raise KeyboardInterrupt
        return measure(self, batch)

    monkeypatch.setattr(loop.Loop, "measure", counting)
    with pytest.raises(KeyboardInterrupt):
        family.learner(JOB).fit(*rows)
    assert family.learner(JOB).fit(*rows).scores == pytest.approx(unbroken, abs=1e-6)
    assert len(steps) == 2 * 20 + 1


def test_a_progress_file_keeps_the_best_epoch(tmp_path):
    best = BestEpoch(number=2, merit=0.5, weights={"bias": torch.ones(3)})
    snapshot = Snapshot(Progress(epochs_done=3, curves={"loss": [3.0, 2.0, 1.0]}, best=best), {}, {})
    assert save_snapshot(tmp_path / "progress.pt", snapshot)
    loaded = load_snapshot(tmp_path / "progress.pt").progress
    assert (loaded.epochs_done, loaded.curves) == (3, {"loss": [3.0, 2.0, 1.0]})
    assert (loaded.best.number, loaded.best.merit, loaded.best.weights["bias"].tolist()) == (2, 0.5, [1, 1, 1])


@pytest.mark.parametrize("damage", ["emptied", "cut", "flipped"])
def test_fine_tuning_starts_afresh_from_a_damaged_checkpoint(damage, checkpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("TELLWHICH_CACHE", str(tmp_path))
    family, rows = family_named("finetune", {"encoder": checkpoint, "epochs": 1}), (np.arange(20), np.arange(20, 40))
    unbroken = family.learner(JOB).fit(*rows).scores
    (file,) = (tmp_path / "finetune").iterdir()
    contents = bytearray(file.read_bytes())
    with zipfile.ZipFile(file) as archive:
        positions = archive.read(next(name for name in archive.namelist() if name.endswith("data/1")))
    contents[contents.index(positions) + 3] ^= 0x40  # The highest bit of the first weight's exponent.
    file.write_bytes({"emptied": b"", "cut": file.read_bytes()[:-2000], "flipped": contents}[damage])
    assert family.learner(JOB).fit(*rows).scores == pytest.approx(unbroken, abs=1e-6)


def test_fine_tuning_goes_on_when_its_checkpoint_cannot_be_written(checkpoint, monkeypatch):
    def full(*_):
        raise RuntimeError("PytorchStreamWriter failed writing file data/0: file write failed")

    monkeypatch.setattr(torch, "save", full)
    learner = family_named("finetune", {"encoder": checkpoint, "epochs": 1}).learner(JOB)
    assert np.isfinite(learner.fit(np.arange(20), np.arange(20, 40)).scores).all()


MPS_FULL = RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GB, max allowed: 18.1 GB).")


@pytest.mark.parametrize(
    ("step", "failure", "cause"),
    [
        ((loop.Loop, "measure"), torch.OutOfMemoryError("CUDA out of memory."), "ran out of memory"),
        ((loop.Loop, "measure"), torch.AcceleratorError("lost"), "lost"),
        ((loop.Loop, "measure"), MPS_FULL, "ran out of memory"),
        ((export.Live, "scores"), torch.OutOfMemoryError("CUDA out of memory."), "ran out of memory"),
    ],
)
def test_a_failing_gpu_costs_the_default_contest_only_its_fine_tuning(step, failure, cause, checkpoint, monkeypatch):
    def failing(*_):
        raise failure

    monkeypatch.setattr(*step, failing)
    settings = {"encoder": checkpoint}
    with pytest.raises(tellwhich.InputError, match=f"{cause}.*set device to cpu"):
        tellwhich.train(DATA, family="finetune", settings=settings)
    monkeypatch.setattr(lineup, "FINETUNE_ROWS", 0)
    model = tellwhich.train(topics(700, clarity=0.6), budget=math.inf, settings=settings)
    assert [note for note in model.record.notes if note.startswith("Skipped finetune") and cause in note]
    assert accuracy(model, topics(200, seed=1, clarity=1)) > 0.75


def test_any_failure_on_a_gpu_is_a_refusal_but_on_the_cpu_it_is_a_bug(monkeypatch):
    def failing(*_):
        raise NotImplementedError("The operator 'aten::odd' is not currently implemented for the MPS device.")

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(loop.Loop, "__init__", failing)
    with pytest.raises(tellwhich.InputError, match="aten::odd.*set device to cpu"):
        tellwhich.train(DATA, family="cnn", settings={"device": "mps"}, budget=1000)
    with pytest.raises(NotImplementedError):
        tellwhich.train(DATA, family="cnn", settings={"device": "cpu"})


def test_a_sequence_model_states_its_cost():
    settings = {"epochs": 1, "dimensions": 8, "width": 5, "sizes": "3"}
    model = tellwhich.train(topics(60), family="cnn", settings=settings)
    assert model.blend.members[0].cost == 5 * (3 * 8 + 1)  # Five filters, each of three words and a bias.


@pytest.mark.parametrize("family", ["cnn", "mlp"])
def test_a_model_lists_the_same_words_in_the_same_order_wherever_they_occur(family, checkpoint, tmp_path):
    secret, data = [f"secret{letter}" for letter in "qwertyuiopas"], topics(60)
    keys = {zlib.crc32(word.encode()) for word in secret}
    once = sum(count == 1 for count in Counter(" ".join(data.texts).split()).values())
    top_k = len(set(" ".join(data.texts).split())) - once // 2  # It falls among the words that occur once.

    def saved_keys(planted, row):
        texts = [*data.texts[:row], " ".join(planted), *data.texts[row:]]
        labels = [*data.labels[:row], "login", *data.labels[row:]]
        options = {"family": family, "settings": {"vectors": checkpoint, "epochs": 1, "top_k": top_k}}
        tellwhich.train(tellwhich.Dataset(texts, labels), **options).save(tmp_path / "m")
        member = tellwhich.load(tmp_path / "m").blend.members[0]
        return (member.tokens.source if family == "cnn" else member.source.vectors.index).keys.tolist()

    listed = saved_keys(secret, 0)
    assert keys & set(listed)
    assert listed == saved_keys(secret[::-1], 60)


@pytest.mark.parametrize("family", ["cnn", "rnn"])
def test_a_sequence_model_is_the_same_whatever_order_only_one_text_has(family):
    secret, data = ["marguerite", "okonkwo", "login", "quayside", "lithium", "billing", "nightly", "takes"], topics(60)
    settings, answers = {"epochs": 2, "dimensions": 8, "width": 8}, []
    for planted in (secret, secret[::-1]):
        near_copies = [f"{' '.join(planted)} {ending}" for ending in ("today", "tonight")]
        both = tellwhich.Dataset([*data.texts, *near_copies], [*data.labels, "login", "login"])
        job = Job(FeatureStore(both.inputs), both.targets(), Relations.of(FeatureStore(both.inputs), None))
        fit = family_named(family, settings).learner(job).final_fit(np.arange(62))
        answers.append(fit.predictor.graph)
    assert answers[0] == answers[1]


def test_a_sequence_model_learns_an_order_that_many_texts_share():
    def bites(seed):
        phrases = ["dog bites man", "man bites dog"] * 150
        texts = [f"{text} {phrase}" for text, phrase in zip(topics(300, seed).texts, phrases, strict=True)]
        return tellwhich.Dataset(texts, phrases)

    model = tellwhich.train(bites(0), family="cnn", settings={"epochs": 5, "dimensions": 16, "width": 16})
    assert accuracy(model, bites(1)) > 0.9  # The words alone give 0.5.


def test_fine_tuned_pairs_agree_with_their_hugging_face_folder(checkpoint, tmp_path):
    import transformers

    data, settings = paraphrases(120), {"epochs": 2, "mlm_epochs": 1, "export": tmp_path / "out"}
    model = tellwhich.train(data, family="finetune", encoder=checkpoint, settings=settings)
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "out")
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")(
        data.texts[0], data.inputs.pairs[0], return_tensors="pt", return_token_type_ids=True
    )
    first, second = theirs(**tokens).logits[0].tolist()
    assert list(theirs.config.id2label.values()) == model.labels
    assert model.blend.members[0].scores(FeatureStore(data.inputs.take([0])))[0, 0] == pytest.approx(
        second - first, abs=1e-4
    )


@pytest.mark.parametrize(
    ("rows", "family", "embeddings"),
    [(14_999, "mlp", None), (15_000, "sepcnn", "tuned"), (150_000, "sepcnn", "scratch")],
)
def test_the_guide_branches_at_its_ratios(rows, family, embeddings):
    advice = advise(["one two, three four five six seven eight nine ten!"], rows)
    assert (advice.ratio, advice.family, advice.settings.get("embeddings")) == (rows / 10, family, embeddings)


def test_the_guide_trains_its_choice_and_says_why():
    model = tellwhich.train(DATA, family="guide")
    assert model.record.plan.steps[0].family == "mlp"
    assert "Below 1,500" in model.summary()
    assert accuracy(model, topics(90, seed=1, clarity=1)) > 0.9
