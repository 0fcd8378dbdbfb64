// Stands in for the ECP5's DDR input register.
module IDDRX1F (
  input  logic SCLK, RST, D,
  output logic Q0, Q1
);
  logic rising_q, falling_q;

  always_ff @(negedge SCLK) falling_q <= D;
  always_ff @(posedge SCLK) {rising_q, Q0, Q1} <= RST ? '0 : {D, rising_q, falling_q};
endmodule
