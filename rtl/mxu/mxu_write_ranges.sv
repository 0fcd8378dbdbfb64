// For each unfinished command that writes VMEM, the lowest and highest row of its results.
//
// The products of strides and counts take a cycle for each bit of the larger count, which is never
// longer than the command's rows take. ready_o holds the next command back until then, so a range
// is known before any read that might meet it. Slots are used and freed in order.
module mxu_write_ranges
  import chip_pkg::*;
  import isa_pkg::*;
  import mxu_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,
  output logic          ready_o,
  input  logic          start_i,
  input  result_shape_t shape_i,   // Holds from start_i through the next cycle with ready_o.
  input  logic          finish_i,
  output slots_t        used_o,
  output row_range_t    ranges_o[RangeSlots]
);
  slots_t newest_q, oldest_q, newest, used;
  logic busy_q, multiplied_q, slot_free_q;
  count_t [1:0] multipliers_q;
  stride_t [1:0] multiplicands_q, extents_q;
  address_t first_row_end_q;

  assign ready_o = !start_i && multiplied_q && slot_free_q;
  assign newest  = start_i ? next_slot(newest_q) : newest_q;
  assign used    = (used_o | (start_i ? newest : '0)) & ~(finish_i ? oldest_q : '0);

  // All of this wraps, but only for a command that will fault.
  always_ff @(posedge clk_i) begin : measure
    address_t lowest, highest;
    row_range_t rows;
    if (start_i) begin
      for (int i = 0; i < 2; i++) multipliers_q[i] <= shape_i.rows[i] - 1'b1;
      multiplied_q    <= shape_i.rows == {2{16'd1}};
      multiplicands_q <= shape_i.strides;
      extents_q       <= '0;
      first_row_end_q <= shape_i.out + address_t'((32'(shape_i.cols) << shape_i.size) - 1);
    end else if (busy_q) begin
      multiplied_q <= (multipliers_q[0] | multipliers_q[1]) >> 1 == 0;
      lowest  = shape_i.out;
      highest = first_row_end_q;
      for (int i = 0; i < 2; i++) begin
        if (multipliers_q[i][0]) extents_q[i] <= extents_q[i] + multiplicands_q[i];
        multipliers_q[i]   <= multipliers_q[i] >> 1;
        multiplicands_q[i] <= multiplicands_q[i] << 1;
        lowest += extents_q[i][$bits(stride_t)-1] ? extents_q[i] : '0;
        highest += extents_q[i][$bits(stride_t)-1] ? '0 : extents_q[i];
      end
      rows = {lowest[RowOffsetBits+:RowAddrBits], highest[RowOffsetBits+:RowAddrBits]};
      for (int slot = 0; slot < RangeSlots; slot++) if (newest_q[slot]) ranges_o[slot] <= rows;
    end
    if (!rst_ni) multiplied_q <= 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      busy_q      <= 1'b0;
      slot_free_q <= 1'b1;
      used_o      <= '0;
      newest_q    <= slots_t'(1) << (RangeSlots - 1);
      oldest_q    <= slots_t'(1);
    end else begin
      busy_q      <= start_i || !multiplied_q;
      slot_free_q <= (used & next_slot(newest)) == 0;
      used_o      <= used;
      newest_q    <= newest;
      if (finish_i) oldest_q <= next_slot(oldest_q);
    end
  end
endmodule
