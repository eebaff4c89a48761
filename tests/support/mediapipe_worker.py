"""The process behind mediapipe_tasks.py: one JSON request a line in, one reply a line out."""

import json
import os
import re
import sys
from pathlib import Path

import mediapipe
from mediapipe.tasks.python import BaseOptions, text, vision


def scores(result):
    categories = result.classifications[0].categories
    return {category.category_name or str(category.index): category.score for category in categories}


def vector(result):
    return result.embeddings[0].embedding.tolist()


def classify(model, texts):
    with text.TextClassifier.create_from_model_path(model) as task:
        return [scores(task.classify(each)) for each in texts]


def embed(model, texts):
    with text.TextEmbedder.create_from_model_path(model) as task:
        return [vector(task.embed(each)) for each in texts]


def detect_language(model, texts):
    options = text.LanguageDetectorOptions(BaseOptions(model_asset_path=model))
    with text.LanguageDetector.create_from_options(options) as task:
        return [
            {found.language_code: found.probability for found in task.detect(each).detections}
            for each in texts
        ]


def classify_image(model, paths):
    with vision.ImageClassifier.create_from_model_path(model) as task:
        return [scores(task.classify(mediapipe.Image.create_from_file(path))) for path in paths]


def embed_image(model, paths):
    with vision.ImageEmbedder.create_from_model_path(model) as task:
        return [vector(task.embed(mediapipe.Image.create_from_file(path))) for path in paths]


TASKS = {task.__name__: task for task in [classify, embed, detect_language, classify_image, embed_image]}


def serve(request):
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    try:
        answers = TASKS[request["task"]](request["model"], request["inputs"])
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return {"answers": answers, "peak_bytes": int(peak[1]) * 1024}


if __name__ == "__main__":
    # Whatever the native library prints must not get among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        print(json.dumps(serve(json.loads(line))), file=replies, flush=True)
