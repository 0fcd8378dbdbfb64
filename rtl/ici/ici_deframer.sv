// Finds the frames in the words from the wire, on the sender's clock. It gives each packet's words
// unchecked, then a verdict. That is two words fewer than came, so a slower chip keeps up.
//
// It has no reset, as its clock may be missing. From any state it ends the frame that it thinks it
// is in, and hunts for the next.
module ici_deframer
  import ici_pkg::*;
(
  input  logic        rx_clk_i,
  input  logic        rx_valid_i,
  input  logic [31:0] rx_data_i,
  output logic        valid_o,
  output arrival_t    arrival_o
);
  typedef enum logic [2:0] {
    Hunting,
    Flow,
    Order,
    Header,
    Body,
    Check
  } part_e;

  part_e part_q;
  logic [31:0] word_q, crc_q;
  logic is_sync_q;
  logic [PayloadBits:0] left_q;
  flow_t flow_q;
  order_t order_q;

  always_ff @(posedge rx_clk_i) begin
    valid_o <= 1'b0;
    if (rx_valid_i) begin
      automatic logic in_packet = part_q inside {Header, Body};
      // A CRC can look like Sync, and on an idle link it would do so for ever. The word after a
      // real Sync never does, so a second Sync starts the frame afresh.
      automatic logic starts = is_sync_q && !in_packet && part_q != Check;
      automatic logic intact = part_q == Check && crc_q == word_q;
      automatic flit_t flit = '{part_q == Header, part_q == Body && left_q == 0, word_q};

      word_q    <= rx_data_i;
      is_sync_q <= rx_data_i[31:16] == Sync;
      crc_q     <= crc_after(starts ? CrcStart : crc_q, word_q);

      valid_o   <= in_packet || part_q == Check || (part_q == Flow && !starts);
      arrival_o <= in_packet ? arrival_t'(flit) : {1'b1, verdict_t'{intact, flow_q, order_q}};

      case (part_q)
        Order: begin
          order_q <= order_t'(word_q);
          part_q  <= word_q[$bits(order_t)-1] ? Header : Check;
        end
        Header: {part_q, left_q} <= {Body, word_q[PayloadBits:0]};
        Body: begin
          left_q <= left_q - 1'b1;
          if (flit.last) part_q <= Check;
        end
        Check: part_q <= intact ? Flow : Hunting;
        default: part_q <= Hunting;
      endcase
      if (starts) {part_q, flow_q} <= {Order, word_q[$bits(flow_t)-1:0]};
    end
  end
endmodule
