"""A kill or a full disk during any writing command leaves the old files whole.

strace stops or fails a chosen system call, so nothing here depends on timing.
"""

import collections
import os
import re
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from support import android
from support.checkpoints import write_checkpoint
from support.cli import BINARY, ROOT, error_of, textlite
from support.corpora import tickets, write_csv
from support.exports import export

# Inputs are named from `inputs`, and outputs from the folder beside it in which the command runs.
WRITERS = {
    "export": "export -m ../inputs/bert out.tflite",
    "export a folder": "export -m ../inputs/bert deep/out",
    "quantize": "quantize ../inputs/bert.tflite out.tflite --quantize int8-dynamic",
    "train": "train ../inputs/two.csv out.tflite",
    "metadata": "metadata ../inputs/bert.tflite out.tflite --name New",
    "extract metadata": "metadata ../inputs/bert.tflite --extract out",
    "compare": "compare ../inputs/bert.tflite ../inputs/bert.tflite --data ../inputs/texts.csv --html o.html",
    "index": "index ../inputs/embedder.tflite ../inputs/many.txt out.index",
    "vectors": "run ../inputs/embedder.tflite --input ../inputs/many.txt --output out.npy",
    "Android's identifier": "quantize ../inputs/language.model out.model --quantize int8",
    "Android's annotator": "quantize ../inputs/annotator.model out.model --bits 4",
}
PRINTERS = [
    "run ../inputs/bert.tflite --input ../inputs/texts.csv",
    "tokenize ../inputs/bert.tflite --input ../inputs/texts.csv",
    "eval ../inputs/bert.tflite ../inputs/texts.csv",
    "langid --input ../inputs/texts.csv",
    "annotate ../inputs/annotator.model --input ../inputs/texts.csv",
    "inspect ../inputs/bert.tflite",
    "bench ../inputs/bert.tflite --seconds 0",
    "run --help",
]
OLD = b"the old file"
every_writer = pytest.mark.parametrize("writer", WRITERS)
# LeakSanitizer cannot run under a tracer.
traced = pytest.mark.unsanitized


def arguments_of(command):
    return [*command.split(), "--threads", "1"]


def contents(folder):
    """Every file's bytes, and None for each folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


class Scene:
    """The inputs, and a folder beside them for the outputs."""

    def __init__(self, root):
        inputs, self.folder, self.log = root / "inputs", root / "outputs", root / "calls.log"
        export(write_checkpoint(inputs / "bert"), inputs / "bert.tflite")
        write_csv(inputs / "two.csv", tickets(2))
        write_csv(inputs / "texts.csv", [(text, row % 2) for row, (text, _) in enumerate(tickets(4))])
        shutil.copy(ROOT / "tests/compatibility/files/embedder.tflite", inputs)
        (inputs / "many.txt").write_text("a good film\n" * 40)
        table = np.random.default_rng(0).normal(size=(400, 16))
        android.save_language(
            inputs / "language.model", android.language_root(android.language_network([table]))
        )
        android.save_annotator(inputs / "annotator.model", android.annotator_root())

    def reset(self, files):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name, data in sorted(files.items()):
            (self.folder / name).mkdir() if data is None else (self.folder / name).write_bytes(data)

    def old_files(self, writer):
        """One in the place of each that the command writes."""
        self.reset({})
        textlite(*arguments_of(WRITERS[writer]), cwd=self.folder)
        return {name: None if data is None else OLD for name, data in contents(self.folder).items()}

    def run(self, prefix, writer, files):
        self.reset(files)
        command = [*prefix, BINARY, *arguments_of(WRITERS[writer])]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def trace(self, writer, files, *faults):
        injections = [f"--inject={fault}" for fault in faults]
        calls = "--trace=/^(write|fsync|link|rename|mkdir|f?access)"
        return self.run(["strace", "-o", self.log, calls, *injections], writer, files)

    def writing_calls(self):
        """Of the last trace: each call's name and number. Of the many writes, only the first and the last."""
        counts, calls = collections.Counter(), []
        for name, first_argument in re.findall(r"^(\w+)\((\w*)", self.log.read_text(), re.MULTILINE):
            counts[name] += 1
            if "access" not in name and first_argument not in ("1", "2"):
                calls.append((name, counts[name]))
        middle_writes = [call for call in calls if call[0] == "write"][1:-1]
        return [call for call in calls if call not in middle_writes]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("writes"))


def is_whole(name, found, new):
    # The page holds timings.
    return found.endswith(b"</html>\n") if name.endswith(".html") else found == new


def assert_old_or_new(found, old, new):
    for name, data in found.items():
        assert data == old.get(name) or is_whole(name, data, new[name]), name
    assert set(old) <= set(found)


def assert_names_the_cause(result, cause="No space left"):
    assert result.returncode == 1, result.stderr
    assert re.search(rf"error: .*cannot (write|make the folder) \S+: {cause}.*disk space", result.stderr)


def interrupt_each_call(scene, writer, old):
    assert scene.trace(writer, old).returncode == 0
    new, calls = contents(scene.folder), scene.writing_calls()
    assert {"write", "fsync"} < {name for name, _ in calls}
    for name, number in calls:
        result = scene.trace(writer, old, f"{name}:signal=KILL:when={number}")
        assert result.returncode == -signal.SIGKILL
        found = contents(scene.folder)
        if name in ("write", "fsync"):
            assert found == old, (name, number)
        # Only in the moment between naming a finished draft and moving it can one be left.
        assert_old_or_new({path: found[path] for path in found if not path.endswith(".draft")}, old, new)

        assert_names_the_cause(scene.trace(writer, old, f"{name}:error=ENOSPC:when={number}"))
        if old and name.startswith("rename"):  # replacing a name takes no room; the earlier ones are done
            assert_old_or_new(contents(scene.folder), old, new)
        else:
            assert contents(scene.folder) == old, (name, number)


@traced
@every_writer
def test_a_kill_or_a_full_disk_at_each_step(scene, writer):
    interrupt_each_call(scene, writer, scene.old_files(writer))


@traced
@pytest.mark.parametrize("writer", ["metadata", "extract metadata"])
def test_the_same_where_nothing_stood_before(scene, writer):
    interrupt_each_call(scene, writer, {})


@traced
def test_a_new_folder_gets_its_model_last(scene):
    scene.trace("export a folder", {})
    new, (name, number) = contents(scene.folder), scene.writing_calls()[-1]
    scene.trace("export a folder", {}, f"{name}:signal=KILL:when={number}")
    assert set(new) - set(contents(scene.folder)) == {"deep/out/model.tflite"}


@traced
def test_a_system_without_unnamed_files(scene):
    no_proc, old = "/^f?access:error=ENOENT", scene.old_files("metadata")
    new = contents(scene.folder)
    assert_names_the_cause(scene.trace("metadata", old, no_proc, "write:error=ENOSPC:when=2"))
    assert contents(scene.folder) == old
    scene.trace("metadata", old, no_proc, "fsync:signal=KILL")
    left = contents(scene.folder)
    (draft,) = set(left) - set(old)
    assert draft.startswith(".") and left["out.tflite"] == OLD
    assert scene.trace("metadata", left, no_proc).returncode == 0
    assert contents(scene.folder) == {**left, **new}


@every_writer
def test_a_limit_on_file_size(scene, writer):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    old = scene.old_files(writer)
    scene.reset(old)
    message = error_of(*arguments_of(WRITERS[writer]), cwd=scene.folder, preexec_fn=limit)
    assert "File too large" in message and "disk space" in message
    assert contents(scene.folder) == old


# Moves the outputs to a tmpfs, fills it, runs the command there, and brings back what is left.
ON_A_FULL_DISK = """
  mkdir -p ../disk && mount -t tmpfs -o size=256k tmpfs ../disk && mv ./* ../disk && cd ../disk || exit 99
  cat /dev/zero > filler 2> /dev/null
  "$@"; status=$?
  rm filler && cp -r . ../outputs && exit $status
"""


@pytest.mark.unsanitized
@every_writer
def test_a_disk_that_is_really_full(scene, writer):
    old = scene.old_files(writer)
    as_root = ["--map-root-user"] if os.geteuid() != 0 else []
    result = scene.run(["unshare", "--mount", *as_root, "sh", "-c", ON_A_FULL_DISK, "sh"], writer, old)
    assert_names_the_cause(result)
    assert contents(scene.folder) == old


@pytest.mark.parametrize("flags", ["quantize --quantize fp16", "metadata --name New"])
def test_a_model_that_is_rewritten_in_place_survives(scene, flags):
    old = {"own.tflite": (scene.folder.parent / "inputs" / "bert.tflite").read_bytes()}
    scene.reset(old)
    command = [*arguments_of(flags), "own.tflite", "own.tflite"]
    error_of(
        *command, cwd=scene.folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999,) * 2)
    )
    assert contents(scene.folder) == old
    (scene.folder / "own.tflite").chmod(0o664)
    textlite(*command, cwd=scene.folder, umask=0o077)
    assert contents(scene.folder) != old and (scene.folder / "own.tflite").stat().st_mode & 0o777 == 0o664
    textlite("run", scene.folder / "own.tflite", "a good film")


@pytest.mark.parametrize("command", [*PRINTERS, *WRITERS.values()])
def test_standard_output_on_a_full_disk(scene, command):
    scene.reset({})
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [BINARY, *arguments_of(command)], cwd=scene.folder, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1 and "cannot write to standard output: No space left" in result.stderr


def test_a_warning_does_not_land_in_the_file_when_standard_error_is_closed(scene):
    scene.old_files("Android's annotator")  # which prints a note
    new = contents(scene.folder)
    result = scene.run(["sh", "-c", 'exec "$@" 2>&-', "sh"], "Android's annotator", {})
    assert result.returncode == 0 and contents(scene.folder) == new
