"""Small files of our own making for each fuzz target. Every run makes the same bytes."""

from fuzz.seeds import android, checkpoints, data, indexes, languages, models, operators, tokenizers

# Each takes a scratch folder, and yields pairs of a name and bytes.
MAKERS = {
    "model": [models.exported, models.trained, operators.builtin, operators.custom],
    "metadata": [models.described],
    "tokenizer": [tokenizers.as_files, tokenizers.stored],
    "safetensors": [checkpoints.safetensors, checkpoints.configs],
    "pickle": [checkpoints.pickles],
    "android": [android.language_identifiers, android.annotators],
    "data": [data.files],
    "index": [indexes.files],
    "languages": [languages.identifiers, languages.texts],
}


def write_seeds(makers, folder, scratch):
    """Returns the paths, in a fixed order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for maker in makers:
        for name, contents in maker(scratch):
            paths.append(folder / f"{maker.__name__}-{name}")
            paths[-1].write_bytes(bytes(contents))
    return paths
