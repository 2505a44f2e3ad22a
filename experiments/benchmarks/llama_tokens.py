"""Prints the milliseconds that llama.cpp takes for each token, once for each line that it reads.

usage: llama_tokens.py MODEL.gguf THREADS TOKENS

It runs in the Python that has llama-cpp-python, which need not be the other scripts'.
"""

import sys
import time

import llama_cpp
import numpy as np


def main() -> None:
    threads, tokens = map(int, sys.argv[2:])
    model = llama_cpp.Llama(
        sys.argv[1], n_ctx=tokens, n_threads=threads, n_threads_batch=threads, verbose=False
    )
    print(llama_cpp.llama_print_system_info().decode().strip(), flush=True)
    for _ in sys.stdin:
        model.reset()
        token = 1
        start = time.perf_counter()
        for _ in range(tokens):
            model.eval([token])
            logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
            token = int(np.ctypeslib.as_array(logits, (model.n_vocab(),)).argmax())
        print(1000 * (time.perf_counter() - start) / tokens, flush=True)


if __name__ == "__main__":
    main()
