"""Programs on the cells that Yosys maps a board to: the very netlist that nextpnr places."""

import numpy as np


def test_the_netlist_computes_what_the_golden_model_does(minitpu, boards, examples, random):
    board = boards(BOARD="colorlight-i9", NETLIST=1)
    assert "All passed" in minitpu("selftest", *board.options).stdout

    a, b = (random.integers(-128, 128, shape, dtype=np.int8) for shape in [(17, 13), (13, 17)])
    np.save("a.npy", a)
    np.save("b.npy", b)
    minitpu("matmul", "a.npy", "b.npy", "-o", "c.npy", *board.options)
    assert np.array_equal(np.load("c.npy"), a.astype(np.int32) @ b)

    on_netlist = minitpu.json("run", examples / "fibonacci.s", *board.options)
    on_rtl = minitpu.json("run", examples / "fibonacci.s", *boards(BOARD="colorlight-i9").options)
    assert on_netlist["counters"]["instructions"] == on_rtl["counters"]["instructions"] > 200
