// Brings bits from another clock, or from a pin, two cycles later. Each crosses on its own.
module synchronizer #(
  parameter int unsigned Width = 1
) (
  input  logic             clk_i,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o
);
  (* async_reg = "true" *) logic [Width-1:0] settling_q;

  always_ff @(posedge clk_i) {data_o, settling_q} <= {settling_q, data_i};
endmodule
