"""Follows the tutorial from its download to its last step. It needs Hugging Face and PyPI."""

import os
import sys
import urllib.error
import urllib.request

from pages import TUTORIAL, run_examples

SKIPPED = 77  # CTest's SKIP_RETURN_CODE for this test.
MODEL = "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx"
TIMEOUT_S = 30


def why_unreachable() -> str | None:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    try:
        request = urllib.request.Request(f"{hub}/{MODEL}", method="HEAD")
        urllib.request.urlopen(request, timeout=TIMEOUT_S).close()
    except urllib.error.HTTPError as error:
        # A model that has moved is the tutorial's fault, and must fail.
        return None if error.code == 404 else str(error)
    except OSError as error:
        return str(error)
    return None


def main() -> int:
    if reason := why_unreachable():
        print(f"Skipped, since {MODEL} cannot be downloaded: {reason}")
        return SKIPPED
    if failure := run_examples(TUTORIAL):
        print(failure)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
