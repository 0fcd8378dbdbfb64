// Stands in for the ECP5's pin buffer.
module TRELLIS_IO #(
  parameter string DIR = "BIDIR"
) (
  inout  wire  B,
  input  logic I, T,
  output logic O
);
  assign B = T || DIR == "INPUT" ? 1'bz : I;
  assign O = B;
endmodule
