"""The command line as released. A line changes only with an upgrade step in CHANGELOG.md."""

from numbers import Real

ODD = "--no-header --encoding latin1 --text-column 2 --label-column 1 --label-separator +"
ODD_PAIRS = f"{ODD} --pair-column 3"
INTEGERS = "--calibration-dataset texts.txt --num-calibration-samples 32"

LABELS = {"labels": [{"label": str, "score": Real}]}
ENTITY = {"label": str, "text": str, "start": int, "end": int, "score": Real}
AGREEMENT = {"rows": int, "agreement": Real, "measure": str, "changed": int, "drop": Real}
SCORED = {**AGREEMENT, "metric": "accuracy", "value": Real, "reference_value": Real}
LABEL_SCORES = [{"label": str, "precision": Real, "recall": Real, "f1": Real, "support": int}]
TENSOR = {"name": str, "type": str, "shape": [int], "shape_signature": [int]}
RUNTIMES = ["litert", "xnnpack", "mediapipe", "task_library", "textlite", "web"]
MATRICES = [{"name": str, "rows": int, "columns": int, "type": str, "bytes": int}]

EXPORT = {
    "export -m bert out.tflite": {
        "output": "out.tflite",
        "bytes": int,
        "task": "text-classification",
        "architecture": "bert",
        "input_shape": [1, -1],
        "max_difference": Real,
        "runs_on": {"litert": True, "mediapipe": True},
        "oldest_litert": str,
        "runs_on_summary": str,
    },
    "export -m bert out.tflite --max-size 1MB": {"chosen_mode": "float32"},
    "export -m bert --target mediapipe out.tflite": {
        "mediapipe_agreement": {"measure": str, "value": Real, "rows": int, "data": str}
    },
    "export --model owner/bert --task feature-extraction --atol 0.001 --revision main "
    "--cache-dir cache out.tflite": {"task": "feature-extraction"},
    "export -m bert --task auto --sequence_length 24 --batch_size 2 --pad_token_id 1 folder": {
        "input_shape": [2, 24]
    },
    "export -m adapter --base bert --labels four.txt out.tflite": {"task": "text-classification"},
    "export -m bert --task feature-extraction --pooling cls --dimensions 8 out.tflite": {
        "task": "feature-extraction"
    },
    "export -m bert --static out.tflite": {"architecture": "static"},
    "export -m chooser --num-choices 3 out.tflite": {"input_shape": [1, 3, -1]},
    "export -m resnet --width 40 --height 24 --num-channels 3 out.tflite": {"input_shape": [1, 24, 40, 3]},
    "export -m resnet --quantize int8 --inputs-type uint8 --outputs-type int8 "
    "--calibration-dataset named.csv --image_key c --num-calibration-samples 4 out.tflite": {
        "smoke_test": {"rows": int, "changed": int, "measure": str}
    },
    f"export -m bert --quantize int8x16 --fallback-to-float {INTEGERS} out.tflite": {
        "input_shape": [1, -1],
        "float_operators": {"SOFTMAX": int},
    },
    f"export -m bert --quantize int8-dynamic --data odd.csv {ODD_PAIRS} --max-drop 50 out.tflite": {
        "agreement": {**SCORED, "rows": 40, "data": str}
    },
    "export -m bert --trim-vocabulary texts.txt out.tflite": {
        "vocabulary": {"tokens": int, "tokens_before": 96}
    },
}

QUANTIZE = {
    **{
        f"quantize float.tflite out.tflite --quantize {mode} {flags}": {
            "output": "out.tflite",
            "quantize": mode,
            "bytes": int,
            "input_bytes": int,
            "agreement": {**AGREEMENT, "data": str},
        }
        for mode, flags in {
            "fp16": "--data named.csv --primary_key a --secondary_key b",
            "int8-dynamic": "--data named.csv --question_key a --context_key b",
            "int4": "--trim-vocabulary texts.txt --max-drop 50",
            "int8": f"{INTEGERS} --fallback-to-float",
            "int8x16": f"{INTEGERS} --inputs-type int16 --outputs-type int16",
        }.items()
    },
    "quantize float.tflite out.tflite --quantize fp16 --target mediapipe": {"runs_on": {"mediapipe": True}},
    f"quantize float.tflite out.tflite --quantize int8 {INTEGERS} --max-drop 50": {"int16_operators": int},
    f"quantize float.tflite out.tflite --quantize auto --data odd.csv {ODD_PAIRS} --max-drop 50": {
        "agreement": SCORED,
        "search": SCORED,
        "speed": {"median_ms": Real, "reference_median_ms": Real},
    },
    "quantize float.tflite out.tflite --max-size 1MB": {"quantize": "float32", "chosen_mode": "float32"},
    "quantize android_languages_int8.model out.model --quantize int4 --data texts.txt": {
        "output": "out.model",
        "quantize": "int4",
        "bytes": int,
        "input_bytes": int,
        "agreement": {"rows": 40, "agreement": Real, "changed": int, "drop": Real, "data": str},
    },
    "quantize android_annotator_3_bits.model out.model --bits 2 --prune 0.5 --data texts.txt": {
        "bits": 2,
        "entities": {"original": int, "kept": int, "new": int},
    },
}

TRAIN = {
    "train tickets.csv out.tflite --seed 1 --target mediapipe --task text-classification --quantize int8": {
        "output": "out.tflite",
        "bytes": int,
        "rows": 30,
        "skipped_rows": 0,
        "label_count": 3,
        "multi_label": False,
        "validation": {
            "rows": int,
            "metric": "accuracy",
            "value": Real,
            "labels": LABEL_SCORES,
            "confusions": [{"label": str, "taken_for": str, "rows": int}],
        },
        "ngrams": {
            "unit": "characters",
            "kind": "embeddings",
            "shortest": int,
            "longest": int,
            "dimensions": int,
            "bits": 8,
            "pruned": bool,
            "epochs": int,
        },
        "runs_on": {"litert": True, "mediapipe": True},
        "fit_seconds": Real,
        "seconds": Real,
    },
    f"train odd.csv out.tflite {ODD} --target litert --max-size 16kB --quantize int4": {
        "rows": 40,
        "ngrams": {"unit": "characters", "bits": 4},
        "runs_on": {"litert": True},
    },
    "train tickets.csv out.tflite --none-label other --none-rate 0.1": {
        "label_count": 4,
        "text_columns": ["text"],
        "unused_columns": [],
        "none": {"label": "other", "rate": 0.1, "known_rows": int, "rejected_rows": int},
    },
    "train several.csv out.tflite --label-separator + --quantize int8": {
        "multi_label": True,
        "label_count": 3,
    },
    "train labelled.csv out.tflite --encoder owner/sentences --revision main --cache-dir cache "
    "--quantize float32": {"runs_on": {"litert": True}},
    "train labelled.csv out.tflite --encoder sentences --frozen": {"label_count": 3},
    "train labelled.csv out.tflite --encoder sentences --recipe plain --epochs 1 --learning-rate 1e-3 "
    "--batch-size 8 --weight-decay 0 --dropout 0 --precision float32 --max-memory 1GB --save-every 30": {
        "tuning": {
            "kept": bool,
            "recipe": "plain",
            "epochs": 1,
            "batch_size": 8,
            "learning_rate": Real,
            "epoch_seconds": Real,
            "precision": "float32",
            "quantize": "int8-dynamic",
            "layers": 2,
            "tokens": 96,
            "tuned": Real,
            "frozen": Real,
            "ngrams": Real,
        },
    },
    "train pairs.csv out.tflite --encoder sentences --task regression --epochs 1": {
        "validation": {"metric": "spearman"},
    },
    "train tags.conll out.tflite --encoder sentences --task token-classification --epochs 1": {
        "label_count": 5
    },
    "train labelled.csv out.tflite --teacher float.tflite --unlabelled texts.txt": {"taught_rows": 40},
    "train tickets.csv out.tflite --task language-identification --max-size 16kB": {"rows": 30},
    "train languages.csv out.tflite --task language-identification --word-lists lists --priors priors.csv": {
        "label_count": 6
    },
}


def first_graph(**fields):
    return {"subgraph_metadata": [fields]}


METADATA = {
    "metadata described_regex.tflite --extract unpacked": {"name": str, "min_parser_version": str},
    r"metadata one_input.tflite out1.tflite --regex '\W+' --vocab words.txt --labels labels.txt "
    "--labels fr=french.txt --encoding latin1 --name N --description D --model-version V --author A "
    "--license L --min-parser-version 1.4.0 --pack texts.txt --task text-classification": {
        "name": "N",
        "description": "D",
        "version": "V",
        "author": "A",
        "license": "L",
        "min_parser_version": "1.4.0",
        "associated_files": [{"name": "texts.txt"}],
        **first_graph(output_tensor_metadata=[{"associated_files": {1: {"locale": "fr"}}}]),
    },
    "metadata three_inputs.tflite out1.tflite --bert-vocab vocab.txt --ids-name i --mask-name m "
    "--segment-name s --labels labels.txt --score-calibration sigmoids.txt --score-transform log "
    "--default-score 0.25 --score-threshold 0.5 --output-name probability": first_graph(
        input_process_units=[{"options_type": "BertTokenizerOptions"}],
        output_tensor_metadata=[
            {
                "name": "probability",
                "process_units": {
                    0: {"options": {"score_transformation": "LOG", "default_score": 0.25}},
                    1: {"options": {"global_score_threshold": 0.5}},
                },
            }
        ],
    ),
    "metadata described_wordpiece.tflite out1.tflite --sentencepiece packed/pieces.model": first_graph(
        input_process_units=[{"options_type": "SentencePieceTokenizerOptions"}]
    ),
    "metadata described_image.tflite out1.tflite --mean 2 --std 4": first_graph(
        input_tensor_metadata=[{"process_units": [{"options": {"mean": [2], "std": [4]}}]}]
    ),
}

RUN = {
    "run classifier.tflite good --pair bad --top-k 2 --threshold 0.01 --signature serving_default": LABELS,
    f"run classifier.tflite {'z' * 90} --tokenizer mediapipe": {**LABELS, "truncated": True},
    f"run classifier.tflite --input odd.csv {ODD_PAIRS} --tokenizer exact": LABELS,
    "run folder_classifier good": LABELS,
    "run answerer.tflite --text-file labels.txt --context-file texts.txt": {"answer": str},
    "run classifier.tflite --input labelled.csv --id-column label": {"id": "bad", **LABELS},
    "langid --text-file texts.txt": LABELS,
    "langid --input labelled.csv --id-column label": {"id": "bad", **LABELS},
    "annotate android_annotator_pruned.model --text-file texts.txt": {"entities": list},
    "annotate android_annotator_pruned.model --input labelled.csv --id-column 2": {"id": "bad"},
    "tokenize classifier.tflite --text-file labels.txt": {"ids": [int]},
    "tokenize classifier.tflite --input labelled.csv --id-column 2": {"id": "bad", "ids": [int]},
    "run image_classifier.tflite --image picture.png": LABELS,
    "run fill_mask.tflite '<mask> is <mask>'": {**LABELS, "more": [{"name": str, **LABELS}]},
    "run multiple_choice.tflite what --choice a --choice b": {"labels": [{"label": str, "index": int}]},
    "run inference.tflite good --choices four.txt --template 'it is {}' --multi-label": LABELS,
    "run classifier.tflite 'a good film' --explain": {
        "evidence": [{"text": str, "start": int, "end": int, "weight": Real}]
    },
    "run embedder_with_prompts.tflite good --prompt passage": {"embedding": [Real]},
    "run embedder.tflite good --pair bad": {"similarity": Real},
    "run tagger.tflite 'The film was good.'": {"entities": [ENTITY]},
    "run answerer.tflite who --context Ada": {"answer": str, "start": int, "end": int, "score": Real},
    "run answerer.tflite who --context Ada --always-answer": {"answer": str},
    "run classifier.tflite good --raw": {"outputs": {"probability": [[Real]]}},
    f"run tagger.tflite '{'a ' * 90}' --raw": {"more": [{"outputs": {"logits": [[[Real]]]}}]},
    "run classifier.tflite --tensors tensors.jsonl": {"outputs": {"probability": [[Real]]}},
    "langid 'Bonjour tout le monde' --top-k 1": {"labels": [{"label": "fr", "score": Real}]},
    "langid 'Bonjour tout le monde' --spans": {**LABELS, "spans": [{**ENTITY, "label": "fr"}]},
    "langid 12345": {"labels": {0: {"label": "und"}}},
    f"langid --input odd.csv {ODD_PAIRS} --languages fr --model languages.tflite": LABELS,
    "annotate android_annotator_pruned.model 'in 1843' --locales en-GB --time-zone UTC --reference-time 0": {
        "entities": [{**ENTITY, "label": "year", "priority": Real}]
    },
    "annotate android_annotator_pruned.model 'in 1843' --no-rules": {"entities": []},
    "annotate android_annotator_pruned.model 'in 1843' --select 4:5": {"entities": [{"start": 3, "end": 7}]},
    "annotate android_annotator_pruned.model 'in 1843' --classify 0:2": {"entities": [{"label": "other"}]},
    f"annotate android_annotator_pruned.model --input odd.csv {ODD_PAIRS}": {"entities": list},
    "tokenize bert 'good film' --pair it --sequence-length 5": {
        "ids": [int],
        "tokens": ["[CLS]", "good", "[SEP]", "it", "[SEP]"],
        "offsets": [[0, 0], [0, 4], [0, 0], [0, 2], [0, 0]],
        "type_ids": [0, 0, 0, 1, 1],
        "truncated": True,
    },
    f"tokenize classifier.tflite --input odd.csv {ODD_PAIRS}": {"tokens": {4: "##e"}, "type_ids": [int]},
    "tokenize classifier.tflite café --tokenizer mediapipe": {"tokens": ["[CLS]", "[UNK]", "[SEP]"]},
}

MEASURE = {
    f"eval classifier.tflite odd.csv {ODD_PAIRS} --tokenizer exact --signature serving_default": {
        "rows": 40,
        "metric": "accuracy",
        "value": Real,
        "macro_f1": Real,
        "truncated_rows": 0,
        "labels": LABEL_SCORES,
    },
    "eval multi_label.tflite several.csv --label-separator +": {
        "metric": "f1",
        "precision": Real,
        "recall": Real,
    },
    "eval embedder_with_prompts.tflite pairs.csv --prompt query": {"metric": "spearman", "pearson": Real},
    "eval classifier.tflite labelled.csv --threshold 0.3 --errors wrong.csv --id-column label "
    "--html eval.html": {"threshold": Real, "precision": Real, "recall": Real, "coverage": Real},
    "eval multi_label.tflite several.csv --label-separator + --min-precision 0.1": {"threshold": Real},
    "eval inference.tflite labelled.csv --choice bad --choice fair --choice good --choices four.txt "
    "--template 'it is {}' --multi-label": {"metric": "f1", "labels": LABEL_SCORES},
    "eval tagger.tflite tags.conll": {"metric": "f1", "macro_f1": Real, "labels": LABEL_SCORES},
    "eval answerer.tflite questions.jsonl": {"metric": "f1", "exact_match": Real},
    "eval answerer.tflite questions.jsonl --always-answer": {"metric": "f1"},
    f"compare float.tflite head_on_encoder.tflite --data odd.csv {ODD_PAIRS} --html page.html": {
        **SCORED,
        "model": "head_on_encoder.tflite",
        "bytes": int,
        "median_ms": Real,
        "changed_rows": [{"place": str, "text": str, "label": str, "before": str, "after": str}],
    },
    "compare fp16.tflite int4.tflite --data texts.txt": {
        "worst_layers": [{"name": str, "operator": str, "input_error": Real, "output_error": Real}]
    },
    "inspect classifier.tflite": {
        "task": "text-classification",
        "architecture": "bert",
        "inputs": [TENSOR],
        "outputs": [TENSOR],
        "labels": ["bad", "fair", "good"],
        "signatures": ["serving_default"],
        "operators": {"FULLY_CONNECTED": int},
        "parameters": int,
        "bytes": int,
        "bytes_by_part": dict,
        "runs_on": dict.fromkeys(RUNTIMES, bool),
        "verdicts": dict.fromkeys(RUNTIMES, {"reason": str, "cure": object, "notes": list}),
        "oldest_litert": str,
        "undelegated": dict,
    },
    "inspect named.tflite": {"source": "owner/bert"},
    "inspect folder_classifier": {"signatures": ["model"]},
    "inspect bytes.tflite": {"inputs": [{"type": "uint8", "scale": Real, "zero_point": int}]},
    "inspect one_input.tflite": {"task": "unknown"},
    "inspect android_languages_int4.model": {
        "format": str,
        "task": str,
        "bytes": int,
        "languages": ["aa", "bb", "cc"],
        "matrices": MATRICES,
    },
    "inspect android_annotator_pruned.model": {
        "format": str,
        "task": "annotation",
        "version": int,
        "bytes": int,
        "collections": [str],
        "matrices": MATRICES,
        "locales": object,
        "rules": {"year": 1},
        "bytes_by_part": dict,
        "buckets": 200,
        "pruned_buckets": 100,
        "date_locales": list,
        "unimplemented": list,
    },
    "bench classifier.tflite --tokens 9 --seconds 0.01 --profile": {
        "tokens": 9,
        "threads": 1,
        **dict.fromkeys(["median_ms", "min_ms", "p95_ms", "load_ms", "first_run_ms"], Real),
        "peak_rss_bytes": int,
        "isa": str,
        "profile": [{"operator": str, "calls": Real, "ms": Real}],
        "fusions": dict,
    },
}

INDEXED = "embedder_with_prompts.tflite search/documents.index"
HITS = {"hits": [{"id": str, "score": Real, "title": str, "text": str, "start": int, "end": int}]}
SEARCH = {
    "index embedder.tflite texts.txt out.index --update --language en --passage-tokens 20 "
    "--query-prompt 'what ' --document-prompt 'it '": {
        "output": "out.index",
        **dict.fromkeys(["bytes", "documents", "passages", "embedded_passages", "removed_documents"], int),
        "dimensions": 8,
        "languages": ["en"],
    },
    "index embedder.tflite odd.csv out.index --no-header --encoding latin1 --id-column 1 --text-column 2 "
    "--title-column 3": {"documents": 3, "skipped": [{"place": str, "id": str, "reason": str}]},
    f"search {INDEXED} good --top-k 3 --mode keywords --rerank cross_encoder.tflite --candidates 5": HITS,
    f"search {INDEXED} --text-file four.txt": HITS,
    f"search {INDEXED} --input odd.csv {ODD_PAIRS} --id-column 1": {"id": "bad", **HITS},
    "eval embedder_with_prompts.tflite labelled.csv --index search/documents.index --mode vectors "
    "--rerank cross_encoder.tflite --candidates 2": {"metric": "ndcg@10", "recall@10": Real, "mrr@10": Real},
    "run embedder.tflite good bad --output out.npy": {
        "output": "out.npy",
        "bytes": int,
        "rows": 2,
        "dimensions": 8,
    },
}

COMMANDS = EXPORT | QUANTIZE | TRAIN | METADATA | RUN | MEASURE | SEARCH

# The exit status, 1 for bad input or a failed check and 2 for wrong usage, and what the message names.
FAILURES = {
    "run absent.tflite good": (1, "absent.tflite"),
    "run texts.txt good": (1, "texts.txt"),
    "export -m bert --quantize int4 --atol 0.000001 out.tflite": (1, "--atol"),
    "train odd.csv out.tflite " + ODD_PAIRS: (1, "pair"),
    "run classifier.tflite good --top-k many": (2, "--top-k"),
    "export -m bert --trust-remote-code out.tflite": (2, "--trust-remote-code"),
    "frobnicate": (2, "frobnicate"),
}
