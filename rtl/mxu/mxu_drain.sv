// The result FIFO, and the VMEM port that empties it. The ends of commands and faults pass through
// it too, which keeps them in order with the writes. Its sender counts the places.
`include "assert.svh"

module mxu_drain
  import chip_pkg::*;
  import isa_pkg::*;
  import mxu_pkg::*;
  import mxu_array_pkg::Lanes;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        valid_i,
  input  result_t     result_i,
  input  words_t      words_i,
  output logic        taken_o,        // A place became free in the cycle before.
  output vmem_write_t write_o,
  input  logic        grant_i,
  output logic        done_o,
  output logic        writer_done_o,  // With done_o, if that command wrote VMEM.
  output cause_e      fault_o
);
  typedef struct packed {
    result_t result;
    bank_t   bank;
    row_t    data;
  } entry_t;

  entry_t entry_q, head;
  logic entry_valid_q, room, head_valid, port_free, take, ends_command_q;

  always_ff @(posedge clk_i) begin : pack_entry
    logic [Lanes-1:0][15:0] halves;
    entry_valid_q <= 1'b0;
    if (valid_i && is_reported(result_i.cause, result_i.ends_command, result_i.drains)) begin
      entry_valid_q <= rst_ni;
      entry_q.result <= result_i;
      entry_q.bank <= bank_of(result_i.row);
      entry_q.data <= words_i;
      if (result_i.narrow) begin
        for (int lane = 0; lane < Lanes; lane++) halves[lane] = to_bf16(words_i[lane]);
        entry_q.data <= {2{halves}};
      end
    end
  end

  block_fifo #(
    .payload_t(entry_t),
    .Depth    (ResultPlaces)
  ) results (
    .clk_i,
    .rst_ni,
    .valid_i(entry_valid_q),
    .ready_o(room),
    .data_i (entry_q),
    .valid_o(head_valid),
    .ready_i(port_free),
    .data_o (head)
  );

  function automatic row_mask_t byte_mask(logic narrow, logic upper_half, lane_count_t cols);
    logic [Lanes-1:0] lanes = ~({Lanes{1'b1}} << cols);
    logic [2*Lanes-1:0] halves;
    row_mask_t words;
    for (int lane = 0; lane < Lanes; lane++) begin
      halves[2*lane+:2] = {2{lanes[lane]}};
      words[4*lane+:4]  = {4{lanes[lane]}};
    end
    if (!narrow) return words;
    return upper_half ? {halves, {2 * Lanes{1'b0}}} : {{2 * Lanes{1'b0}}, halves};
  endfunction

  cause_e cause_q;

  assign port_free = !write_o.valid || grant_i;
  assign take      = head_valid && port_free;

  always_ff @(posedge clk_i) begin
    if (take) begin
      write_o.bank <= head.bank;
      write_o.row  <= head.result.row;
      write_o.mask <= byte_mask(head.result.narrow, head.result.upper_half, head.result.cols);
      write_o.data <= head.data;
      cause_q      <= head.result.cause;
    end
    if (port_free) begin
      write_o.valid  <= head_valid && head.result.cause == CauseNone && head.result.drains;
      ends_command_q <= head_valid && head.result.cause == CauseNone && head.result.ends_command;
    end
    taken_o       <= take;
    done_o        <= ends_command_q && port_free;
    writer_done_o <= ends_command_q && write_o.valid && grant_i;
    fault_o       <= cause_q;
    if (!rst_ni) begin
      {write_o.valid, ends_command_q, taken_o, done_o, writer_done_o} <= '0;
      cause_q <= CauseNone;
      fault_o <= CauseNone;
    end
  end

  `ASSERT(result_has_room, !entry_valid_q || room)
  `ASSERT(nothing_follows_a_fault, cause_q == CauseNone || !head_valid)
endmodule
