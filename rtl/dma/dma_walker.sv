// Walks a command's three loops and gives one run a cycle, from three cycles after the command.
// The next command waits in a register of its own, so it follows without a gap. A FIFO at the output
// keeps ready_i away from the loops' many enables. Addresses wrap at their widths.
module dma_walker
  import dma_pkg::*;
  import isa_pkg::*;
#(
  parameter type tag_t = logic
) (
  input  logic  clk_i,
  input  logic  rst_ni,
  input  logic  valid_i,
  output logic  ready_o,
  input  nest_t nest_i,
  input  tag_t  tag_i,
  output logic  valid_o,
  input  logic  ready_i,
  output run_t  run_o,
  output tag_t  tag_o
);
  nest_t next_q;
  tag_t  next_tag_q;

  // For each loop: where its current step began, and which step the next one is, counted from 1.
  address_t near_q[3];
  word_t    far_q[3];
  count_t   step_q[3];

  count_t [2:0] counts_q;
  stride_t [2:0] near_strides_q;
  offset_t [2:0] far_strides_q;
  logic [2:0] final_q, single_q;
  length_t extent_q;
  tag_t tag_q;
  run_t run;
  logic valid_q, empty_q, dense_q, starts, advance, run_room;

  assign starts = !valid_q || &final_q;
  assign advance = !valid_q || run_room;
  assign run = '{
          empty: empty_q,
          ends_command: &final_q,
          abuts: dense_q && !final_q[0],
          extent: extent_q,
          near_addr: near_q[0],
          far_addr: far_q[0]
      };

  fifo #(
    .payload_t(logic [$bits({run, tag_q})-1:0]),
    .Depth    (2)
  ) runs (
    .clk_i,
    .rst_ni,
    .valid_i(valid_q),
    .ready_o(run_room),
    .data_i ({run, tag_q}),
    .valid_o,
    .ready_i,
    .data_o ({run_o, tag_o})
  );

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_o) begin
      next_q     <= nest_i;
      next_tag_q <= tag_i;
    end
    if (!rst_ni) begin
      ready_o <= 1'b1;
      valid_q <= 1'b0;
    end else begin
      ready_o <= ready_o ? !valid_i : advance && starts;
      if (advance && starts) valid_q <= !ready_o;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance && !(starts && ready_o)) begin : take_step
      address_t near_addr;
      word_t far_addr;
      logic [2:0] restarts, moves;
      logic empty;

      // The innermost loop that is not on its final step moves, and those inside it restart.
      restarts = {starts, starts || &final_q[1:0], starts || final_q[0]};
      moves = {restarts[1:0], 1'b1};
      near_addr = (!final_q[0] ? near_q[0] : !final_q[1] ? near_q[1] : near_q[2]) +
          (!final_q[0] ? near_strides_q[0] : !final_q[1] ? near_strides_q[1] : near_strides_q[2]);
      far_addr = (!final_q[0] ? far_q[0] : !final_q[1] ? far_q[1] : far_q[2]) +
          (!final_q[0] ? far_strides_q[0] : !final_q[1] ? far_strides_q[1] : far_strides_q[2]);
      if (starts) begin
        near_addr = next_q.near_addr;
        far_addr  = next_q.far_addr;
      end
      for (int loop = 0; loop < 3; loop++) begin
        if (moves[loop]) begin
          near_q[loop]  <= near_addr;
          far_q[loop]   <= far_addr;
          step_q[loop]  <= restarts[loop] ? 2 : step_q[loop] + 1'b1;
          final_q[loop] <= restarts[loop] ? single_q[loop] : step_q[loop] == counts_q[loop];
        end
      end

      if (starts) begin
        empty = next_q.skip || next_q.bytes == 0;
        for (int loop = 0; loop < 3; loop++) empty |= next_q.counts[loop] == 0;
        for (int loop = 0; loop < 3; loop++) begin
          single_q[loop] <= next_q.counts[loop] == 1;
          final_q[loop]  <= next_q.counts[loop] == 1 || empty;
        end
        empty_q        <= empty;
        dense_q        <= next_q.far_strides[0] == offset_t'(next_q.bytes);
        extent_q       <= next_q.bytes - 1'b1;
        counts_q       <= next_q.counts;
        near_strides_q <= next_q.near_strides;
        far_strides_q  <= next_q.far_strides;
        tag_q          <= next_tag_q;
      end
    end
  end
endmodule
