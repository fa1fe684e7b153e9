"""What a checkpoint's files say is honoured or refused, whether they come from a folder or from the hub."""

import hashlib
import json
import shutil
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from samples import topics

import tellwhich
from tellwhich import InputError
from tellwhich.features.encoder.checkpoint import find_checkpoint
from tellwhich.features.encoder.frozen import load_encoder
from tellwhich.features.encoder.transformer import Transformer
from tellwhich.features.encoder.weights import token_vectors

TEXTS = topics(4).texts
NAME, COMMIT = "owner/model", "c0ffee" * 6 + "abcd"


@pytest.fixture
def folder(checkpoint, tmp_path):
    return Path(shutil.copytree(checkpoint, tmp_path / "encoder"))


def write(folder, file, value):
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text(json.dumps(value))


def modules(**paths):
    return [{"path": path, "type": f"sentence_transformers.models.{kind}"} for kind, path in paths.items()]


def embedded(name, pooling="auto"):
    return load_encoder(str(name), pooling, quantise=False).embed(TEXTS, 64)[:, -1]


@pytest.mark.parametrize(
    ("stated", "pool"),
    [
        ({"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": False}, lambda states: states.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["cls"]}, lambda states: states[0]),
    ],
)
def test_a_checkpoint_s_pooling_agrees_with_transformers(stated, pool, folder):
    import transformers

    write(folder, "modules.json", modules(Transformer="", Pooling="pool", Normalize="2_Normalize"))
    write(folder, "pool/config.json", stated)
    network = transformers.AutoModel.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    states = [network(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0] for text in TEXTS]
    assert embedded(folder) == pytest.approx(np.array([pool(own.detach().numpy()) for own in states]), abs=1e-4)


@pytest.mark.parametrize(
    ("file", "stated", "cause"),
    [
        ("1_Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}, "cls and mean"),
        ("1_Pooling/config.json", {"pooling_mode": "weightedmean"}, "weightedmean"),
        ("1_Pooling/config.json", {"pooling_mode": "mean", "include_prompt": False}, "leaves its prompt out"),
        ("modules.json", modules(Transformer="", Pooling="1_Pooling", Dense="2_Dense"), "Dense module"),
    ],
)
def test_what_cannot_be_honoured_is_refused_unless_the_pooling_is_chosen(file, stated, cause, folder):
    write(folder, "config_sentence_transformers.json", {"prompts": {"classification": "login "}})
    plain = embedded(folder)
    write(folder, file, stated)
    with pytest.raises(InputError, match=f"{cause}.*set pooling"):
        tellwhich.train(topics(30), family="encoder", encoder=folder)
    assert (embedded(folder, "mean") == plain).all()


def test_do_lower_case_is_honoured_and_saved(folder, tmp_path):
    write(folder, "sentence_bert_config.json", {"do_lower_case": True})
    tellwhich.train(topics(60), family="encoder", encoder=folder).save(tmp_path / "m")
    member = next(filter(None, tellwhich.load(tmp_path / "m").blend.members))
    assert member.source.encoder.subwords.tokens(["BILLING Login"], 9) == [[0, 5, 7, 2]]


@pytest.mark.parametrize(("settings", "budget", "read"), [({}, None, 9), ({}, 1000, 9), ({"max_tokens": 12}, None, 12)])
def test_max_seq_length_is_the_limit_unless_max_tokens_is_set(settings, budget, read, folder):
    write(folder, "sentence_bert_config.json", {"max_seq_length": 9})
    model = tellwhich.train(topics(30), family="encoder", encoder=folder, settings=settings, budget=budget)
    assert model.record.plan.steps[0].settings["max_tokens"] == read


def test_a_folder_s_contents_give_its_prefix_and_its_name_never_does(folder):
    card = '# Each input text should start with "query: " or "passage: ".'
    (folder / "README.md").write_text(card)
    assert load_encoder(str(folder)).subwords.prefix == "query: "
    (folder / "README.md").unlink()
    fifth_epoch = folder.rename(folder.with_name("run-e5"))
    with pytest.raises(InputError, match="named like an E5 model"):
        load_encoder(str(fifth_epoch))
    write(fifth_epoch, "config_sentence_transformers.json", {"prompts": {"classification": ""}})
    assert load_encoder(str(fifth_epoch)).subwords.prefix == ""


@pytest.mark.parametrize("family", ["encoder", "finetune"])
@pytest.mark.parametrize("file", ["tokenizer.json", "config.json", "model.safetensors"])
def test_a_file_that_is_cut_short_is_named(file, family, folder):
    (folder / file).write_bytes((folder / file).read_bytes()[:300])
    with pytest.raises(InputError, match=file):
        tellwhich.train(topics(30), family=family, encoder=folder)


@pytest.mark.parametrize(
    ("file", "stated"), [("modules.json", ["Pooling"]), ("sentence_bert_config.json", {"max_seq_length": "long"})]
)
def test_a_setting_of_the_wrong_kind_is_refused(file, stated, folder):
    write(folder, file, stated)
    with pytest.raises(InputError, match="wrong kind of value"):
        tellwhich.train(topics(30), family="encoder", encoder=folder)


def shard(folder):
    import transformers

    network = transformers.AutoModelForMaskedLM.from_pretrained(folder)
    weights = {name: value.clone() for name, value in network.state_dict().items()}
    (folder / "model.safetensors").unlink()
    network.save_pretrained(folder, state_dict=weights, max_shard_size="100KB")
    assert len(list(folder.glob("*.safetensors"))) > 1


def test_sharded_weights_are_read(folder, checkpoint):
    shard(folder)
    assert (embedded(folder) == embedded(checkpoint)).all()
    model = tellwhich.train(topics(30), family="finetune", encoder=folder, settings={"epochs": 1})
    assert model.predict(TEXTS[0]) in model.labels


class Hub(BaseHTTPRequestHandler):
    """Serves one folder as a model. It first gives any answers in the server's `troubles`, by a part of the path."""

    def answer(self):
        folder, path = self.server.folder, self.path.partition("?")[0]
        self.server.asked.append(path)
        for part, answers in self.server.troubles.items():
            if part in path and answers:
                return self.send(*answers.pop())
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
        if "/tree/" in path:
            listed = [{"type": "file", "path": name, "size": len(own), "oid": "0"} for name, own in files.items()]
            return self.send(200, {}, json.dumps(listed).encode())
        if path.startswith(f"/api/models/{NAME}"):
            described = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            return self.send(200, {}, json.dumps(described).encode())
        body = files.get(path.split("/", 5)[-1]) if path.startswith(f"/{NAME}/resolve/") else None
        if body is None:
            return self.send(404, {"X-Error-Code": "EntryNotFound" if NAME in path else "RepoNotFound"})
        small = hashlib.sha1(b"blob %d\0" % len(body) + body)
        digest = hashlib.sha256(body) if path.endswith(".safetensors") else small
        return self.send(200, {"ETag": f'"{digest.hexdigest()}"', "X-Repo-Commit": COMMIT}, body)

    do_GET = do_HEAD = answer

    def send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.folder, server.asked, server.troubles = folder, [], {}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    constants = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_CACHE": str(tmp_path / "hub"),
    }
    for name, value in constants.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setattr(huggingface_hub.model_info.__self__, "endpoint", address)
    assets = huggingface_hub.cached_assets_path
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", lambda *own: assets(*own, assets_dir=tmp_path / "a"))
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["models/privte", "privte", "./models/privte", "models/notes.txt", "~/privte"])
def test_a_mistyped_folder_is_not_sent_to_the_hub(name, hub, here):
    (here / "models").mkdir()
    (here / "models/notes.txt").touch()
    for options in ({"encoder": name, "family": "encoder"}, {"family": "mlp", "settings": {"vectors": name}}):
        with pytest.raises(InputError, match="no folder|word vectors"):
            tellwhich.train(topics(30), **options)
    assert hub.asked == []


def test_one_of_the_hub_s_original_models_needs_no_owner(hub):
    with pytest.raises(InputError, match="could not be downloaded"):  # This hub does not have it.
        load_encoder("distilbert-base-uncased")
    assert "/api/models/distilbert-base-uncased" in hub.asked


@pytest.mark.parametrize("sharded", [False, True])
def test_a_download_is_announced_with_its_size(sharded, hub, folder, caplog):
    if sharded:
        shard(folder)
    size_bytes = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    with caplog.at_level("INFO", "tellwhich"):
        load_encoder(NAME)
    assert f"Downloading {NAME} ({size_bytes / 1e6:.1f} MB)" in caplog.text


def test_tokens_in_four_bits_take_half_the_room_and_lose_what_a_bell_curve_should(checkpoint):
    usual = find_checkpoint(checkpoint)
    exact, bytewise, halved = (
        Transformer.load(source, quantise).weights
        for source, quantise in [(usual, False), (usual, True), (replace(usual, halves_tokens=True), True)]
    )
    assert 2 * halved["tokens.halves"].nbytes == bytewise["tokens"].nbytes
    errors = token_vectors(halved, np.arange(len(exact["tokens"]))) - exact["tokens"]
    # Sixteen even levels lose at least 0.0115 of a bell curve's variance (Max 1960).
    assert np.mean(errors**2) / np.mean(exact["tokens"] ** 2) == pytest.approx(0.0115, rel=0.15)


def test_a_model_is_downloaded_only_once(hub, folder):
    shard(folder)
    assert (embedded(NAME) == embedded(folder)).all()
    hub.asked.clear()
    embedded(NAME)
    assert hub.asked == []


def test_a_partly_filled_cache_is_completed_or_refused(hub, folder, monkeypatch):
    write(folder, "1_Pooling/config.json", {"pooling_mode_cls_token": True})
    write(folder, "config_sentence_transformers.json", {"prompts": {"classification": "login "}})
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(NAME, file)
    with monkeypatch.context() as offline:
        offline.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(InputError, match="has some of its files"):
            load_encoder(NAME)
    encoder = load_encoder(NAME)
    assert (encoder.pooling, encoder.subwords.prefix) == ("cls", "login ")


@pytest.mark.parametrize("file", ["tokenizer.json", "model.safetensors"])
def test_a_damaged_download_is_fetched_again(file, hub, folder, tmp_path):
    embedded(NAME)
    (cached,) = (tmp_path / "hub").glob(f"*/snapshots/*/{file}")
    contents = bytearray(cached.read_bytes())
    contents[-5] ^= 0x40
    cached.write_bytes(contents)
    assert (embedded(NAME) == embedded(folder)).all()
    assert cached.read_bytes() == (folder / file).read_bytes()


@pytest.mark.parametrize("part", ["/api/models/", "model.safetensors"])
def test_a_busy_hub_is_asked_again(part, hub, folder):
    hub.troubles[part] = [(429, {}), (503, {}), (429, {})]
    assert (embedded(NAME) == embedded(folder)).all()


def test_every_request_to_the_hub_has_a_time_limit(hub, monkeypatch):
    client, limits = type(huggingface_hub.get_session()), []
    send = client.send

    def recording(self, request, **options):
        limits.append(request.extensions["timeout"]["read"])
        return send(self, request, **options)

    monkeypatch.setattr(client, "send", recording)
    embedded(NAME)
    assert limits
    assert None not in limits


def test_the_advice_for_a_gated_or_private_model_names_the_token(hub):
    hub.troubles["/resolve/"] = [(401, {"X-Error-Code": "GatedRepo"})] * 9
    with pytest.raises(InputError, match="accept its terms.*HF_TOKEN"):
        load_encoder(NAME)
    with pytest.raises(InputError, match="private.*HF_TOKEN"):
        load_encoder("owner/other")
