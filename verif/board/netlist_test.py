"""Programs on the cells that Yosys maps a board to: the very netlist that nextpnr places."""

import numpy as np


def test_the_netlist_computes_what_the_golden_model_does(minitpu, boards, random):
    board = boards(BOARD="colorlight-i9", NETLIST=1)
    assert minitpu("selftest", *board.options).stdout.count("ok: ") == 7

    a, b = (random.integers(-128, 128, shape, dtype=np.int8) for shape in [(17, 13), (13, 17)])
    np.save("a.npy", a)
    np.save("b.npy", b)
    minitpu("matmul", "a.npy", "b.npy", "-o", "c.npy", *board.options)
    assert np.array_equal(np.load("c.npy"), a.astype(np.int32) @ b)
