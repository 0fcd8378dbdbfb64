// What docs/boards.md says that the LEDs show. The first tells the most, as a board may have no other.
module board_leds (
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       tick_i,  // The SDRAM's, of which a second has about 2^17.
  input  logic       memory_ready_i,
  input  logic       running_i,
  input  logic       ended_i,
  input  logic       calibrated_i,
  input  logic       slow_i,
  output logic [7:0] leds_o
);
  logic [16:0] ticks_q;

  always_ff @(posedge clk_i) begin
    ticks_q     <= rst_ni ? ticks_q + 17'(tick_i) : '0;
    leds_o[0]   <= running_i || (memory_ready_i && !ticks_q[16]);
    leds_o[7:1] <= {3'b0, slow_i, calibrated_i, ended_i, running_i};
  end
endmodule
