"""The hub client, on a stand-in for the hub, beside huggingface_hub."""

import hashlib
import json
import os
import resource
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from huggingface_hub import errors, hf_hub_download, scan_cache_dir, snapshot_download
from support.checkpoints import write_checkpoint, write_sentence_model
from support.cli import textlite
from support.hub import COMMIT, MODEL, WEIGHTS, Hub


@pytest.fixture
def hub(tmp_path):
    write_checkpoint(tmp_path / "source")
    server = Hub(tmp_path / "source")
    yield server
    server.close()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "hub"


@pytest.fixture
def sentence_hub(hub, tmp_path):
    """The same hub, serving a model whose pooling only its modules.json tells."""
    folder = write_sentence_model(tmp_path / "sentences")
    hub.files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    return hub


@pytest.fixture
def environment(hub, tmp_path):
    """Nothing of the user's own cache, token or hub is left in it."""
    ours = ("HF_", "HUGGING", "TRANSFORMERS_")
    unset = dict.fromkeys([name for name in os.environ if name.startswith(ours)], "")
    return unset | {
        "HF_ENDPOINT": hub.front.url + "/",
        "HF_HOME": str(tmp_path / "home"),
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture
def export(environment, tmp_path):
    def run(*flags, model=MODEL, status=0, output="out.tflite", preexec_fn=None, **variables):
        env = environment | variables
        (tmp_path / output).unlink(missing_ok=True)
        arguments = ["export", "-m", model, "--threads", 1, *flags, tmp_path / output]
        result = textlite(*arguments, status=status, env=env, preexec_fn=preexec_fn)
        assert (tmp_path / output).exists() == (status == 0)
        return result.stderr

    return run


@pytest.fixture
def closed_port():
    """The address of a port that this test holds, and that accepts nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def cached_weights(cache):
    return (cache / "models--owner--tiny" / "snapshots" / COMMIT / WEIGHTS).read_bytes()


def partial_files(cache):
    return list(cache.rglob("*.incomplete"))


def fetch_with_hugging_face(hub, cache, names):
    for name in names:
        with suppress(errors.EntryNotFoundError):
            hf_hub_download(MODEL, name, cache_dir=cache, endpoint=hub.front.url, token=False)


def recorded_absences(cache):
    return {path.name for path in cache.glob(f"*/.no_exist/{COMMIT}/*")}


def authorizations(server):
    return {headers["Authorization"] for _, path, headers in server.requests if "/resolve/" in path}


def test_hugging_face_accepts_our_cache(export, hub, cache):
    export()
    assert cached_weights(cache) == hub.files[WEIGHTS]
    found = scan_cache_dir(cache)
    assert not found.warnings and [set(repo.refs) for repo in found.repos] == [{"main"}]
    with open(hf_hub_download(MODEL, WEIGHTS, cache_dir=cache, local_files_only=True), "rb") as file:
        assert file.read() == hub.files[WEIGHTS]


def test_we_accept_hugging_faces_cache(export, hub, cache):
    fetch_with_hugging_face(hub, cache, hub.files)
    before = len(hub.downloads())
    export()
    assert len(hub.downloads()) == before


def test_a_second_export_asks_only_for_the_commit(export, hub):
    export()
    hub.front.requests.clear()
    export()
    assert [request[0] for request in hub.front.requests] == ["HEAD"]


@pytest.mark.posix
def test_a_new_commit_is_followed_and_reuses_its_blobs(export, hub, cache):
    export()
    before, hub.commit = len(hub.downloads()), "1" * 40
    export()
    assert (cache / "models--owner--tiny" / "refs" / "main").read_text() == hub.commit
    assert len(hub.downloads()) == before


def test_the_flag_beats_the_variables_that_name_a_cache(export, tmp_path, cache):
    export(HF_HUB_CACHE=str(tmp_path / "variable"))
    export("--cache_dir", tmp_path / "flag", HF_HUB_CACHE=str(tmp_path / "unused"))
    assert cached_weights(tmp_path / "variable") == cached_weights(tmp_path / "flag")
    assert not cache.exists() and not (tmp_path / "unused").exists()


@pytest.mark.posix
def test_variables_in_the_path_of_the_cache_are_expanded(export, tmp_path):
    export(HF_HOME="~/${PROJECT}/$KIND", HOME=str(tmp_path), PROJECT="one", KIND="two")
    assert cached_weights(tmp_path / "one" / "two" / "hub")


def test_without_symbolic_links_the_snapshot_holds_the_files(export, hub, cache):
    export(HF_HUB_DISABLE_SYMLINKS="1")
    assert cached_weights(cache) == hub.files[WEIGHTS]
    assert not [path for path in cache.rglob("*") if path.is_symlink()]
    assert not scan_cache_dir(cache).warnings


def test_a_cached_commit_needs_no_request(export, hub):
    export()
    hub.front.requests.clear()
    export("--revision", COMMIT)
    assert not hub.front.requests


def test_revisions_and_renamed_models(export, cache):
    assert "--revision" in export("--revision", "nonesuch", status=1)
    export("--revision", "refs/pr/1")
    assert (cache / "models--owner--tiny" / "refs" / "refs" / "pr" / "1").read_text() == COMMIT
    export(model="old-name")


def test_offline_uses_only_the_cache(export, hub):
    assert "HF_HUB_OFFLINE" in export(status=1, HF_HUB_OFFLINE="1")
    assert not hub.front.requests
    export()
    hub.front.requests.clear()
    export(HF_HUB_OFFLINE="true")
    assert not hub.front.requests


def test_without_a_network_the_cache_serves(export, closed_port):
    assert "check the network" in export(status=1, HF_ENDPOINT=closed_port)
    export()
    assert "using the cached files" in export(HF_ENDPOINT=closed_port)


# What `AutoModel` and `AutoTokenizer` fetch of a sentence-transformers model.
ENCODER_FILES = ["config.json", WEIGHTS, "tokenizer.json", "tokenizer_config.json", "adapter_config.json"]


def test_offline_a_file_that_is_not_cached_is_not_taken_for_absent(export, sentence_hub, cache):
    fetch_with_hugging_face(sentence_hub, cache, ENCODER_FILES)
    message = export(status=1, HF_HUB_OFFLINE="1")
    assert "does not tell whether" in message and "HF_HUB_OFFLINE" in message


def test_after_a_busy_answer_the_rest_of_a_model_is_fetched(export, sentence_hub, cache, tmp_path):
    export(output="whole.tflite", HF_HUB_CACHE=str(tmp_path / "other"))
    fetch_with_hugging_face(sentence_hub, cache, ENCODER_FILES)
    sentence_hub.failures = [(503,), (503,)]
    export()
    assert (tmp_path / "out.tflite").read_bytes() == (tmp_path / "whole.tflite").read_bytes()


def test_offline_the_list_of_a_snapshot_tells_what_is_absent(export, sentence_hub, cache):
    options = {"cache_dir": cache, "endpoint": sentence_hub.front.url, "token": False}
    snapshot_download(MODEL, ignore_patterns="modules.json", **options)
    assert "the cache lacks modules.json" in export(status=1, HF_HUB_OFFLINE="1")
    snapshot_download(MODEL, **options)
    export(HF_HUB_OFFLINE="1")


@pytest.mark.parametrize("is_bare_mirror", [False, True])
def test_only_the_hubs_own_word_records_an_absence(export, hub, cache, tmp_path, is_bare_mirror):
    hub.is_bare_mirror = is_bare_mirror
    export()
    missing = {path.rpartition("/")[2] for _, path, _ in hub.front.requests} - set(hub.files)
    assert "modules.json" in missing
    fetch_with_hugging_face(hub, tmp_path / "theirs", missing)
    assert recorded_absences(cache) == recorded_absences(tmp_path / "theirs")
    assert recorded_absences(cache) == (set() if is_bare_mirror else missing)


def test_a_mirrors_404_counts_only_while_that_mirror_cannot_be_asked(
    export, sentence_hub, cache, closed_port
):
    sentence_hub.is_bare_mirror = True
    modules = sentence_hub.files.pop("modules.json")
    export()
    export(HF_HUB_OFFLINE="1")
    assert not scan_cache_dir(cache).warnings
    assert "does not tell whether" in export(status=1, HF_HUB_OFFLINE="1", HF_ENDPOINT=closed_port)
    sentence_hub.files["modules.json"] = modules
    export()
    assert next(cache.glob("*/snapshots/*/modules.json")).read_bytes() == modules


def test_a_cached_model_outlives_its_token(export, hub, cache):
    export()
    hub.token = "hf_made_up"
    assert hf_hub_download(MODEL, WEIGHTS, cache_dir=cache, endpoint=hub.front.url, token=False)
    assert "HTTP 401" in export()


def test_a_partly_cached_model_does_not(export, sentence_hub, cache):
    fetch_with_hugging_face(sentence_hub, cache, ENCODER_FILES)
    sentence_hub.token = "hf_made_up"
    message = export(status=1)
    assert "does not tell whether" in message and "HF_TOKEN" in message


def test_an_unknown_name_leaves_nothing(export, cache):
    assert "check the name" in export(model="owner/nonesuch", status=1)
    assert "neither a folder nor a hub name" in export(model="./no/such/folder", status=1)
    assert not cache.exists()


def test_the_token_opens_a_gated_model_and_stays_with_the_hub(export, hub):
    hub.token = "hf_made_up"
    message = export(status=1)
    assert "gated" in message and "HF_TOKEN" in message
    export(HF_TOKEN=hub.token)
    assert hub.storage.requests
    assert all(headers["Authorization"] is None for _, _, headers in hub.storage.requests)


TOKEN_VARIABLES = [
    {},
    {"HF_TOKEN": " hf_new\n", "HUGGING_FACE_HUB_TOKEN": "hf_old"},
    {"HUGGING_FACE_HUB_TOKEN": "hf_old"},
    {"HF_TOKEN_PATH": "~/elsewhere"},
    {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"},
    {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "true", "HF_TOKEN": "hf_new"},
]


@pytest.mark.parametrize("variables", TOKEN_VARIABLES, ids=json.dumps)
@pytest.mark.posix
def test_the_token_sent_is_the_one_that_hugging_face_sends(export, hub, environment, tmp_path, variables):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "token").write_text("hf_saved\n")
    (tmp_path / "elsewhere").write_text("hf_elsewhere")
    variables = variables | {"HOME": str(tmp_path)}
    export(**variables)
    ours = authorizations(hub.front)
    assert (ours == {None}) == ("HF_HUB_DISABLE_IMPLICIT_TOKEN" in variables)

    hub.front.requests.clear()
    program = f"import huggingface_hub as h; h.get_hf_file_metadata(h.hf_hub_url('{MODEL}', 'config.json'))"
    env = {name: value for name, value in (environment | variables).items() if value}
    subprocess.run([sys.executable, "-c", program], env=env, check=True)
    assert ours == authorizations(hub.front)


def test_a_busy_hub_is_asked_again(export, hub):
    hub.failures = [(503,), (500,), (408,), (429,)]
    export()
    assert [path for _, path, _ in hub.front.requests[:5]] == [f"/{MODEL}/resolve/main/config.json"] * 5


@pytest.mark.parametrize(
    "headers", [{"RateLimit": '"resolvers";r=0;t=1', "Retry-After": 100}, {"Retry-After": 1}], ids=json.dumps
)
def test_a_rate_limit_is_waited_out(export, hub, headers):
    hub.failures = [(429, headers)]
    assert "waiting 2 seconds" in export()


def test_a_rate_limit_of_hours_is_not(export, hub):
    hub.failures = [(429, {"RateLimit": '"resolvers";r=0;t=86400'})]
    assert "try again later" in export(status=1)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_cut_download_resumes(export, hub, cache, honours_ranges):
    hub.cuts, hub.honours_ranges = [1000, 2000], honours_ranges
    export()
    assert cached_weights(cache) == hub.files[WEIGHTS]
    assert hub.storage.requests[1][2]["Range"] == "bytes=1000-"


def test_a_download_that_never_ends_leaves_nothing(export, hub, cache):
    hub.cuts = [1000] + [0] * 9
    assert "was cut" in export(status=1)
    assert not partial_files(cache) and not list(cache.rglob(WEIGHTS))


@pytest.mark.parametrize("is_intact", [True, False])
def test_what_a_killed_process_left_is_resumed(export, hub, cache, is_intact):
    weights = hub.files[WEIGHTS]
    part = cache / "models--owner--tiny" / "blobs" / f"{hashlib.sha256(weights).hexdigest()}.incomplete"
    part.parent.mkdir(parents=True)
    part.write_bytes(weights[:500] if is_intact else bytes(500))
    export()
    assert hub.storage.requests[0][2]["Range"] == "bytes=500-"
    assert cached_weights(cache) == weights and not partial_files(cache)


def test_a_corrupt_download_is_not_kept(export, hub, cache):
    hub.corrupts = True
    assert "checksum" in export(status=1)
    assert not partial_files(cache) and not list(cache.rglob(WEIGHTS))


@pytest.mark.parametrize("remainder", [0, 1, 55, 56, 63])
def test_the_checksum_holds_however_the_last_block_ends(export, hub, cache, remainder):
    # A safetensors header may end in spaces.
    weights = hub.files[WEIGHTS]
    size, spaces = int.from_bytes(weights[:8], "little"), (remainder - len(weights)) % 64
    header = (size + spaces).to_bytes(8, "little") + weights[8 : 8 + size] + b" " * spaces
    hub.files[WEIGHTS] = header + weights[8 + size :]
    export()
    assert cached_weights(cache) == hub.files[WEIGHTS]


@pytest.mark.posix
def test_a_full_disk_leaves_nothing(export, hub, cache):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(hub.files[WEIGHTS]) // 2,) * 2)

    assert "free some disk space" in export(status=1, preexec_fn=limit_files)
    assert not partial_files(cache)


def test_two_exports_at_once_download_the_weights_once(export, hub):
    hub.cuts = [1000]  # keeps the first one busy while the second arrives
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: export(output=name), ["a.tflite", "b.tflite"]))
    assert [headers["Range"] for _, _, headers in hub.storage.requests] == [None, "bytes=1000-"]


@pytest.mark.parametrize("field", ["etag", "commit"])
def test_names_from_the_hub_stay_inside_the_cache(export, hub, tmp_path, field):
    setattr(hub, field, "../../../escaped")
    assert "HF_ENDPOINT" in export(status=1)
    assert not list(tmp_path.rglob("escaped*"))
