// The ECP5 cells that are instantiated by name, for Yosys. Simulation has models in sim/board.
(* blackbox *)
module EHXPLLL #(
  parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "",
  parameter CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0,
  parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0
) (input CLKI, CLKFB, RST, STDBY, output CLKOP, CLKOS, LOCK);
endmodule

(* blackbox *)
module ODDRX1F (input SCLK, RST, D0, D1, output Q);
endmodule

(* blackbox *)
module IDDRX1F (input SCLK, RST, D, output Q0, Q1);
endmodule

(* blackbox *)
module TRELLIS_IO #(parameter DIR = "") (inout B, input I, T, output O);
endmodule
