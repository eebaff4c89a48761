"""The hub's cache where links cannot be made, its usual places, and TLS."""

import hashlib
import os
import ssl
import subprocess

import pytest
from huggingface_hub import scan_cache_dir
from support.checkpoints import write_checkpoint
from support.cli import BINARY, error_of, textlite
from support.hub import COMMIT, MODEL, WEIGHTS, Hub
from support.wine import RELEASE, WINE, windows_path
from support.wine import hold as hold


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = Hub(write_checkpoint(tmp_path / "source"))
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING", "XDG_", "SSL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", server.front.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.close()


def weights_in(cache):
    return cache / "models--owner--tiny" / "snapshots" / COMMIT / WEIGHTS


def test_the_cache_and_the_token_are_in_the_users_profile(hub, tmp_path):
    home = tmp_path / "Zoë" / ".cache" / "huggingface"
    home.mkdir(parents=True)
    hub.token = "hf_saved"
    (home / "token").write_text("hf_saved\r\n")
    # Wine sets USERPROFILE itself as it starts a program, so cmd has to change it.
    env = os.environ | {"PROFILE": windows_path(tmp_path / "Zoë"), "WINEPATH": windows_path(RELEASE / "bin")}
    line = f"set USERPROFILE=%PROFILE%&& textlite export -m {MODEL} out.tflite"
    subprocess.run([WINE, "cmd", "/c", line], env=env, cwd=tmp_path, check=True)

    assert weights_in(home / "hub").read_bytes() == hub.files[WEIGHTS]
    assert not list(home.glob("hub/*/blobs/*")) and not scan_cache_dir(home / "hub").warnings


def test_a_long_path_with_percent_signs(hub, tmp_path):
    deep = tmp_path.joinpath(*["a folder with a long name"] * 11)
    textlite(
        "export",
        "-m",
        MODEL,
        tmp_path / "out.tflite",
        env={"HF_HOME": "%DEEP%\\100%", "DEEP": windows_path(deep)},
    )
    assert weights_in(deep / "100%" / "hub").read_bytes() == hub.files[WEIGHTS]


def test_it_waits_for_the_lock_of_hugging_faces_client(hub, tmp_path, hold):
    locks = tmp_path / "cache" / ".locks" / "models--owner--tiny"
    locks.mkdir(parents=True)
    command = [BINARY, "export", "-m", MODEL, "--cache-dir", tmp_path / "cache", tmp_path / "out.tflite"]
    with hold(locks / f"{hashlib.sha256(hub.files[WEIGHTS]).hexdigest()}.lock", "lock") as is_held:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        assert is_held and any("waiting for another process" in line for line in process.stderr)
        assert not weights_in(tmp_path / "cache").exists()
    process.communicate()
    assert process.returncode == 0


def test_a_revision_cannot_leave_the_cache_by_backslashes(hub, tmp_path):
    for revision in ("..\\..\\outside", "C:outside"):
        flags = ["--revision", revision, "--cache-dir", tmp_path]
        assert "is not a revision" in error_of("export", "-m", MODEL, *flags, tmp_path / "out.tflite")


def test_tls_trusts_the_systems_certificates_and_no_others(hub, tmp_path):
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", *subject]
    subprocess.run([*request, "-keyout", "key.pem", "-out", "own.pem"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem", tmp_path / "key.pem")
    accept = hub.front.get_request

    def accept_securely():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    hub.front.get_request = accept_securely
    env = {"HF_ENDPOINT": f"https://localhost:{hub.front.server_port}", "no_proxy": "localhost,127.0.0.1"}
    arguments = ["export", "-m", MODEL, "--cache-dir", tmp_path / "cache", tmp_path / "out.tflite"]
    assert "certificate" in error_of(*arguments, env=env) and not hub.front.requests

    # A store's entry is a list of properties, of which number 32 is the certificate.
    der = ssl.PEM_cert_to_DER_cert((tmp_path / "own.pem").read_text())
    blob = b"".join(number.to_bytes(4, "little") for number in (32, 1, len(der))) + der
    key = (
        r"HKLM\Software\Microsoft\SystemCertificates\Root\Certificates"
        + f"\\{hashlib.sha1(der).hexdigest().upper()}"
    )
    subprocess.run([WINE, "reg", "add", key, "/v", "Blob", "/t", "REG_BINARY", "/d", blob.hex()], check=True)
    try:
        textlite(*arguments, env=env)
    finally:
        subprocess.run([WINE, "reg", "delete", key, "/f"], check=True)
    assert weights_in(tmp_path / "cache").read_bytes() == hub.files[WEIGHTS]
