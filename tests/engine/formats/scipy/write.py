"""Writes the files beside this one with SciPy, for sparse_npz_test.cpp."""

from pathlib import Path

import numpy as np
from scipy import sparse

FOLDER = Path(__file__).parent
# Neither square nor symmetric, so that a transposed or shifted reading shows.
MATRIX = np.array([[1, 0, 2, 0, 0, 0], [0, 0, 0, 0, 0, 3], [0, 0, 0, 0, 0, 0], [4, 5, 0, 0, 6, 0]])

if __name__ == "__main__":
    arrays = {
        "csr": sparse.csr_matrix(MATRIX.astype(np.float32)),
        "csc": sparse.csc_array(MATRIX.astype(np.float64)),
        "coo": sparse.coo_array(MATRIX.astype(np.uint8)),
        "bsr": sparse.bsr_matrix(MATRIX, blocksize=(2, 3)),
        "dia": sparse.dia_matrix(MATRIX),
        "csr_vector": sparse.csr_array(MATRIX[0]),
        "coo_vector": sparse.coo_array(MATRIX[0]),
    }
    for name, array in arrays.items():
        sparse.save_npz(FOLDER / name, array)
