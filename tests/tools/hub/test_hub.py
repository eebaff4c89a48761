import hashlib
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir
from support.checkpoints import write_checkpoint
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
def export(hub, tmp_path):
    def run(*flags, model=MODEL, status=0, output="out.tflite", preexec_fn=None, **variables):
        unset = ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"]
        env = {"HF_ENDPOINT": hub.front.url + "/", "HF_HOME": str(tmp_path / "home"), "no_proxy": "127.0.0.1"}
        env = {**dict.fromkeys(unset, ""), **env, **variables}
        arguments = ["export", "-m", model, "--threads", 1, *flags, tmp_path / output]
        result = textlite(*arguments, status=status, env=env, preexec_fn=preexec_fn)
        assert (tmp_path / output).exists() == (status == 0) or output != "out.tflite"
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


def test_hugging_face_accepts_our_cache(export, hub, cache):
    export()
    assert cached_weights(cache) == hub.files[WEIGHTS]
    found = scan_cache_dir(cache)
    assert not found.warnings and [set(repo.refs) for repo in found.repos] == [{"main"}]
    with open(hf_hub_download(MODEL, WEIGHTS, cache_dir=cache, local_files_only=True), "rb") as file:
        assert file.read() == hub.files[WEIGHTS]


def test_we_accept_hugging_faces_cache(export, hub, cache):
    for name in hub.files:
        hf_hub_download(MODEL, name, cache_dir=cache, endpoint=hub.front.url, token=False)
    before = len(hub.downloads())
    export()
    assert len(hub.downloads()) == before


def test_a_second_export_asks_only_for_the_commit(export, hub):
    export()
    hub.front.requests.clear()
    export()
    assert [request[0] for request in hub.front.requests] == ["HEAD"]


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


def test_the_token_of_hf_auth_login_is_used(export, hub, tmp_path):
    hub.token = "hf_made_up"
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "token").write_text(hub.token + "\n")
    export()


def test_a_busy_hub_is_asked_again(export, hub):
    hub.failures = 2
    export()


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
