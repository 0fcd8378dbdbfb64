// Knows whether one channel's buffer at the far end has room for a whole packet. The far end tells
// how many words it has ever freed, not how many since last time, so a lost frame loses no credit.
`include "assert.svh"

module ici_credits
  import ici_pkg::*;
#(
  parameter int unsigned Depth   = BufferWords,
  parameter int unsigned Reserve = MaxPacketWords + 8  // room_o lags, and so does the far end's.
) (
  input  logic    clk_i,
  input  logic    rst_ni,
  input  logic    sent_i,
  input  credit_t far_freed_i,
  output logic    room_o
);
  position_t sent_q, owed;

  assign owed = sent_q - {far_freed_i, CreditGrainBits'(0)};

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {sent_q, room_o} <= '0;
    end else begin
      if (sent_i) sent_q <= sent_q + 1'b1;
      room_o <= owed <= position_t'(Depth - Reserve);
    end
  end

  `ASSERT(never_overdrawn, owed < position_t'(Depth - 1))
endmodule
