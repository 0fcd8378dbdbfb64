// Stands in for the ECP5's DDR output register. The design does not rely on its latency of three.
module ODDRX1F (
  input  logic SCLK, RST, D0, D1,
  output logic Q
);
  /* verilator lint_off PROCASSINIT */
  logic [5:0] pairs_q = '0;

  always_ff @(posedge SCLK) pairs_q <= RST ? '0 : {pairs_q[3:0], D1, D0};
  assign Q = SCLK ? pairs_q[4] : pairs_q[5];
endmodule
