"""Saves a GGUF model's logits for the very token ids of an .npz file.

usage: llama_logits.py MODEL.gguf SAMPLES.npz LOGITS.npy

It runs in the Python that has llama-cpp-python, which need not be the other scripts'.
"""

import sys

import numpy as np
from llama_cpp import Llama


def main() -> None:
    model_file, samples, target = sys.argv[1:]
    with np.load(samples) as stored:
        texts = stored["input_ids"][:, 0]
    # Threads spin while they wait for each other, which is very slow on a busy machine.
    model = Llama(model_file, logits_all=True, n_threads=1, n_threads_batch=1, verbose=False)
    logits = []
    for ids in texts:
        model.reset()
        model.eval(ids.tolist())
        logits.append(model.scores[: len(ids)].copy())
    np.save(target, logits)


if __name__ == "__main__":
    main()
