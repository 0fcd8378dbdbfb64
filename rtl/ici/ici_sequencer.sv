// The receiving half of a link. It passes on each packet's words as they come, and then says
// whether to keep them: only if their frame is intact and they are the very next in order.
//
// A gap shows in the next intact frame, with or without a packet. That flips the wanted round, and
// nothing is kept until frames of that round come.
module ici_sequencer
  import ici_pkg::*;
(
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   valid_i,
  input  arrival_t               arrival_i,
  input  logic                   listen_i,  // Bring-up has got far enough to trust a frame.
  output logic                   valid_o,
  output flit_t                  flit_o,
  output logic                   keep_o,
  output logic                   drop_o,
  // For the far end.
  output logic                   wanted_round_o,
  output position_t              received_o,
  // From it.
  output logic                   far_wanted_round_o,
  output position_t              far_received_o,
  output credit_t [Channels-1:0] far_freed_o,
  output logic                   acked_o    // far_received_o has just moved.
);
  position_t arrived_q;

  always_ff @(posedge clk_i) begin
    {valid_o, keep_o, drop_o, acked_o} <= '0;
    if (!rst_ni) begin
      {arrived_q, received_o, wanted_round_o} <= '0;
      {far_wanted_round_o, far_received_o, far_freed_o} <= '0;
    end else if (valid_i && !arrival_i.is_verdict) begin
      valid_o   <= 1'b1;
      flit_o    <= flit_t'(arrival_i.body);
      arrived_q <= arrived_q + 1'b1;
    end else if (valid_i) begin
      automatic verdict_t frame = arrival_i.body;
      automatic logic trusted = listen_i && frame.intact && frame.flow.state == LinkUp;
      automatic logic current = trusted && frame.flow.round == wanted_round_o;
      automatic logic in_order = frame.order.position == received_o;

      if (current && in_order && frame.order.has_packet) {keep_o, received_o} <= {1'b1, arrived_q};
      else {drop_o, arrived_q} <= {1'b1, received_o};
      if (current && !in_order) wanted_round_o <= !wanted_round_o;
      if (trusted) begin
        acked_o            <= frame.order.received != far_received_o;
        far_wanted_round_o <= frame.flow.wanted_round;
        far_received_o     <= frame.order.received;
        far_freed_o        <= frame.flow.freed;
      end
    end
  end
endmodule
