"""Several files as one input, which `Files` in harness.h takes apart."""

import json


def as_bytes(value):
    if isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).encode()


def bundle(files):
    """Each value is bytes, text, or what to save as JSON."""
    return b"".join(f"\n=== {name}\n".encode() + as_bytes(value) for name, value in files.items())
