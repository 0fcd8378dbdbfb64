// Stands in for the ECP5's PLL. The testbench makes the core clock, and it is always locked.
/* verilator lint_off UNUSED */
module EHXPLLL #(
  parameter int CLKI_DIV = 1, CLKFB_DIV = 1,
  parameter int CLKOP_DIV = 1, CLKOP_CPHASE = 0, CLKOS_DIV = 1, CLKOS_CPHASE = 0,
  parameter string FEEDBK_PATH = "", CLKOP_ENABLE = "", CLKOS_ENABLE = ""
) (
  input  logic CLKI, CLKFB, RST, STDBY,
  output logic CLKOP, CLKOS, LOCK
);
  assign CLKOP = CLKI;
  assign CLKOS = simulated_board.clk_i;
  assign LOCK  = 1'b1;
endmodule
