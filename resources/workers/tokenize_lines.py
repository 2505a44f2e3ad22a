"""Tokenises lines of text with Hugging Face's tokenizers. The engine holds a copy of this file.

It reads a line of JSON, and then a tokenizer.json and a text of the sizes that the line states. It
answers in lines of JSON: one for each line of text that is not blank, and one to end with.
"""

import codecs
import functools
import io
import json
import sys
from collections.abc import Iterator
from typing import Any


class Refusal(Exception):
    """Its arguments are what is at fault ("package", "tokenizer" or "text"), and why."""


def numbered_lines(data: bytes) -> Iterator[tuple[int, str]]:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "UTF-16" if is_wide else "UTF-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        number = data[: error.start].decode(encoding).count("\n") + 1
        raise Refusal("text", f"line {number}: it is not {encoding}: save it as UTF-8") from None
    # Unlike splitlines(), this ends lines only where an editor does.
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if "\0" in line:
            raise Refusal("text", f"line {number}: it has a NUL byte: save it as UTF-8 text")
        # Files that were joined keep their byte-order marks.
        if kept := line.lstrip("\ufeff").rstrip():
            yield number, kept


def replies(request: dict[str, Any], tokenizer: bytes, text: bytes) -> Iterator[dict[str, Any]]:
    try:
        from tokenizers import Tokenizer
    except ImportError as error:
        raise Refusal("package", str(error)) from None

    # Settings go in by the file's own keys, since the calls for them changed in version 1.0.
    @functools.cache
    def cutting_at(length: int | None) -> Any:
        rule = {"direction": "Right", "strategy": "LongestFirst", "stride": 0, "max_length": length}
        changed = {"padding": None, "truncation": rule if length else None}
        made = Tokenizer.from_str(json.dumps(settings | changed))
        return made.compile() if hasattr(made, "compile") else made

    try:
        settings = json.loads(tokenizer)
        whole = cutting_at(None)
        own_most = (settings.get("truncation") or {}).get("max_length")
        most = request["most_tokens"] or own_most or request["usual_most_tokens"]
        pad = (settings.get("padding") or {}).get("pad_id")
    except Exception as error:  # The library raises nothing narrower.
        raise Refusal("tokenizer", f"it is not a tokenizer.json: {error}") from None
    if pad is None:
        added = settings.get("added_tokens", [])
        pad = next((one["id"] for one in added if one["content"] in ("[PAD]", "<pad>")), 0)

    for number, line in numbered_lines(text):
        line += request["line_end"]
        try:
            tokens = whole.encode(line)
            is_cut = len(tokens) > most
            if is_cut:
                tokens = cutting_at(most).encode(line)
        except Exception as error:
            raise Refusal("text", f"line {number}: it cannot be tokenised: {error}") from None
        if len(tokens) > most:
            raise Refusal("text", f"line {number}: the special tokens alone are more than {most}")
        yield {"line": number, "ids": tokens.ids, "types": tokens.type_ids, "is_cut": is_cut}
    yield {"pad": pad, "most_tokens": most}


def main() -> None:
    source = sys.stdin.buffer
    request = json.loads(source.readline())
    tokenizer, text = source.read(request["tokenizer_bytes"]), source.read(request["text_bytes"])
    try:
        for reply in replies(request, tokenizer, text):
            print(json.dumps(reply), flush=True)
    except Refusal as refusal:
        print(json.dumps({"fault": refusal.args[0], "error": refusal.args[1]}), flush=True)


if __name__ == "__main__":
    main()
