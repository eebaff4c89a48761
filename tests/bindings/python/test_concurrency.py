"""Threads, forks, pickles and Ctrl-C."""

import os
import pickle
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
import textlite
from support.checkpoints import write_checkpoint
from support.corpora import tickets, write_csv
from support.hub import MODEL, Hub
from support.python_package import FILES, finish, start_python
from support.tiny_tasks import sentence

pytestmark = pytest.mark.unsanitized

CLASSIFIER = FILES / "classifier.tflite"
TEXTS = [sentence(seed, 1 + seed % 20) for seed in range(200)]


def start_program(code, *arguments, **options):
    start = "import os, signal, sys, threading, textlite\n"
    start += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    return start_python("-c", start + dedent(code), *arguments, **options)


def assert_interrupted(process):
    assert finish(process).endswith("interrupted\n")


def start_interruptible(statement, *arguments, **options):
    code = f"try:\n    {statement}\nexcept KeyboardInterrupt:\n    print('interrupted')"
    return start_program(code, *arguments, **options)


def test_threads_share_a_model():
    model = textlite.load(CLASSIFIER, threads=2)
    with ThreadPoolExecutor(8) as pool:
        found, languages = list(pool.map(model.classify, TEXTS)), list(pool.map(textlite.langid, TEXTS))
    assert found == textlite.load(CLASSIFIER, threads=1).classify(TEXTS)
    assert languages == textlite.langid(TEXTS)


def test_another_thread_runs_during_a_call():
    model, asked, ran = textlite.load(CLASSIFIER, threads=1), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(asked.wait()))
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now only a release of the GIL lets it in
    try:
        other.start()
        asked.set()
        assert any(model.classify(TEXTS) and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(usual_interval)
        other.join()


def test_a_model_with_running_threads_survives_forks():
    code = """
        import multiprocessing
        model, unused = (textlite.load(sys.argv[1], threads=3) for _ in range(2))
        texts = sys.argv[2:]
        expected = model.classify(texts), textlite.langid(texts, threads=3), unused.classify(texts)

        def ask(_):
            global unused
            unused = None
            return model.classify(texts), textlite.langid(texts, threads=3)

        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(ask, range(4)) == [expected[:2]] * 4, model.classify(texts) == expected[0])
    """
    assert finish(start_program(code, CLASSIFIER, *TEXTS[:30])) == "True True\n"


def test_a_busy_daemon_thread_does_not_spoil_the_exit():
    code = """
        import time
        model, started = textlite.load(sys.argv[1], threads=1), threading.Event()

        def work():
            while True:
                model.classify("a film")
                started.set()

        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.modules["slow_to_go"] = SlowToGo()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """
    finish(start_program(code, CLASSIFIER))


def test_a_pickle_needs_no_file(tmp_path):
    path = shutil.copy(FILES / "unigram.tflite", tmp_path)
    model = textlite.load(path, tokenizer="mediapipe")
    os.remove(path)
    copy = pickle.loads(pickle.dumps(model))
    assert (
        copy.tokenize(TEXTS)
        == model.tokenize(TEXTS)
        != textlite.load(FILES / "unigram.tflite").tokenize(TEXTS)
    )

    annotator = textlite.Annotator(FILES / "android_annotator_pruned.model")
    entities = pickle.loads(pickle.dumps(annotator)).annotate("meet Ada Lovelace")
    assert pickle.loads(pickle.dumps(entities))[0].text == "Ada Lovelace"


def test_a_pickle_from_a_newer_version_says_so():
    model = textlite.load(CLASSIFIER)
    with pytest.raises(textlite.UnsupportedError, match="newer textlite"):
        model.__setstate__({**model.__getstate__(), "version": 2})


def test_ctrl_c_stops_a_job_that_would_never_end(tmp_path):
    os.mkfifo(pipe := tmp_path / "endless.csv")
    process = start_interruptible("textlite.evaluate(*sys.argv[1:], threads=1)", CLASSIFIER, pipe)
    with pytest.raises(BrokenPipeError), open(pipe, "wb", buffering=0) as rows:
        rows.write(b"text,label\n" + b"a film,good\n" * 20_000)  # more than the pipe holds
        process.send_signal(signal.SIGINT)
        for _ in range(2000):
            rows.write(b"a film,good\n" * 1000)
    assert_interrupted(process)


def test_ctrl_c_stops_a_batch_and_the_model_goes_on():
    code = """
        model = textlite.load(sys.argv[1], threads=2)
        before = model.classify("a film")
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            while True:
                model.classify(["a good film " * 50] * 1000)
        except KeyboardInterrupt:
            print(model.classify("a film") == before)
    """
    assert finish(start_program(code, CLASSIFIER)) == "True\n"


@pytest.mark.parametrize(
    "statement",
    [
        "textlite.train(sys.argv[1], sys.argv[2])",
        "textlite.export(sys.argv[3], sys.argv[2], quantize='int8', calibration_dataset=sys.argv[1])",
    ],
    ids=["train", "export"],
)
def test_ctrl_c_leaves_the_old_file(statement, tmp_path):
    rows = write_csv(tmp_path / "rows.csv", tickets()).read_bytes()
    checkpoint, folder = write_checkpoint(tmp_path / "checkpoint"), tmp_path / "output"
    folder.mkdir()
    (folder / "model.tflite").write_bytes(b"old")
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    process = start_interruptible(statement, pipe, folder / "model.tflite", checkpoint)
    with open(pipe, "wb", buffering=0) as data:
        data.write(rows + b"\n" * 200_000)  # more than the pipe holds, so the job is reading now
        process.send_signal(signal.SIGINT)
        time.sleep(0.15)  # a job looks for signals at most ten times a second
    assert_interrupted(process)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"model.tflite": b"old"}


def test_ctrl_c_stops_a_stalled_download(tmp_path):
    hub, stalled, done = Hub(write_checkpoint(tmp_path / "checkpoint")), threading.Event(), threading.Event()

    def stall(request):
        request.reply(200, body=bytes(10_000), cut_after=100)
        stalled.set()
        done.wait()

    hub.storage.answer = stall
    cache, output = tmp_path / "cache", tmp_path / "model.tflite"
    env = {"HF_ENDPOINT": hub.front.url, "HF_HOME": str(tmp_path), "HF_HUB_DOWNLOAD_TIMEOUT": "3600"}
    env |= {"HF_HUB_OFFLINE": "", "HF_TOKEN": "", "HF_TOKEN_PATH": "", "no_proxy": "127.0.0.1"}
    statement = "textlite.export(*sys.argv[1:3], cache_dir=sys.argv[3])"
    process = start_interruptible(statement, MODEL, output, cache, env=env)
    try:
        assert stalled.wait(600)
        process.send_signal(signal.SIGINT)
        assert_interrupted(process)
    finally:
        done.set()
        hub.close()
    assert not output.exists() and not list(cache.rglob("*.incomplete"))
