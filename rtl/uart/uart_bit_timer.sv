// Ticks once a bit at 3 Mbaud or 115,200 baud, from a 25 MHz clock. It counts thirds of a cycle, so
// that the error does not add up. After restart_i, the first tick comes half a bit later.
module uart_bit_timer (
  input  logic clk_i,
  input  logic slow_i,
  input  logic restart_i,
  output logic tick_o
);
  localparam logic [9:0] Cycle = 3;

  logic [9:0] left_q, period;

  assign period = slow_i ? 651 : 25;
  assign tick_o = left_q < Cycle && !restart_i;

  always_ff @(posedge clk_i) begin
    left_q <= (restart_i ? period / 2 : tick_o ? left_q + period : left_q) - Cycle;
  end
endmodule
