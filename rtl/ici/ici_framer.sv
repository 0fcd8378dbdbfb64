// The sending half of a link. It sends frames without a pause, with a packet in each if it has one,
// so whatever a lost frame said about acknowledgements and credits, the next one says again.
//
// A replay needs no timer. The far end flips the round that it wants; this end then goes back to
// the oldest word that it holds, and marks its frames with the new round.
module ici_framer
  import ici_pkg::*;
#(
  parameter int unsigned Depth = BufferWords
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   valid_i,
  input  flit_t                  flit_i,
  output logic                   room_o,
  output logic                   empty_o,
  // For the far end.
  input  link_state_e            state_i,
  input  logic                   wanted_round_i,
  input  position_t              received_i,
  input  credit_t [Channels-1:0] freed_i,
  // From it.
  input  logic                   far_wanted_round_i,
  input  position_t              far_received_i,
  output logic                   replay_o,
  input  logic                   tx_ready_i,
  output logic [31:0]            tx_data_o
);
  typedef enum logic [1:0] {
    Flow,
    Order,
    Packet,
    Check
  } part_e;

  part_e part_q;
  logic round_q, has_packet_q, pending, rewind, is_check_q;
  logic [31:0] word_q, crc_q;
  position_t position;
  flit_t flit;

  assign rewind = round_q != far_wanted_round_i;

  ici_replay_buffer #(
    .Depth(Depth)
  ) buffer (
    .clk_i,
    .rst_ni,
    .valid_i,
    .flit_i,
    .room_o,
    .empty_o,
    .acked_i   (far_received_i),
    .step_i    (tx_ready_i),
    .seek_i    (part_q == Check),
    .rewind_i  (rewind),
    .take_i    (part_q == Packet),
    .pending_o (pending),
    .position_o(position),
    .flit_o    (flit)
  );

  always_ff @(posedge clk_i) begin
    replay_o <= 1'b0;
    if (!rst_ni) begin
      part_q     <= Flow;
      round_q    <= 1'b0;
      is_check_q <= 1'b1;
      crc_q      <= CrcStart;
      tx_data_o  <= '0;
    end else if (tx_ready_i) begin
      tx_data_o  <= is_check_q ? crc_q : word_q;
      if (is_check_q) crc_q <= CrcStart;
      else crc_q <= crc_after(crc_q, word_q);
      is_check_q <= part_q == Check;
      word_q     <= flit.word;
      case (part_q)
        Flow: begin
          word_q       <= {Sync, flow_t'{state_i, round_q, wanted_round_i, freed_i}};
          has_packet_q <= pending && state_i == LinkUp;
          part_q       <= Order;
        end
        Order: begin
          word_q <= 32'(order_t'{has_packet_q, position, received_i});
          part_q <= has_packet_q ? Packet : Check;
        end
        Packet: if (flit.last) part_q <= Check;
        Check: {part_q, round_q, replay_o} <= {Flow, far_wanted_round_i, rewind};
      endcase
    end
  end

  logic unused_first;
  assign unused_first = flit.first;
endmodule
