// Turns each tile into rows1 × rows0 activation rows, one a cycle, and checks their addresses.
// An idle tile yields one idle row. tile_ready_o pulses with a tile's last row.
module mxu_row_walker
  import chip_pkg::*;
  import isa_pkg::*;
  import mxu_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            tile_valid_i,
  output logic            tile_ready_o,
  input  row_tile_t       tile_i,
  output logic            valid_o,
  input  logic            ready_i,
  output row_addr_t       row_o,
  output logic            skip_o,
  output logic            ends_writer_o,
  output activation_row_t tag_o
);
  logic step, first, level, ends_tile;
  logic [1:0] last;
  address_t a, out;

  assign step         = tile_valid_i && (!valid_o || ready_i);
  assign ends_tile    = &last;
  assign tile_ready_o = step && ends_tile;

  mxu_loops loops (
    .clk_i,
    .rst_ni,
    .single_i({tile_i.loops.one_row1, tile_i.loops.one_row0}),
    .counts_i({tile_i.loops.rows1, tile_i.loops.rows0}),
    .step_i  (step),
    .first_o (first),
    .level_o (level),
    .last_o  (last)
  );

  mxu_address a_address (
    .clk_i,
    .step_i   (step),
    .first_i  (first),
    .level_i  (level),
    .base_i   (tile_i.a),
    .strides_i({tile_i.loops.a_stride1, tile_i.loops.a_stride0}),
    .address_o(a)
  );

  mxu_address out_address (
    .clk_i,
    .step_i   (step),
    .first_i  (first),
    .level_i  (level),
    .base_i   (tile_i.out),
    .strides_i({tile_i.loops.out_stride1, tile_i.loops.out_stride0}),
    .address_o(out)
  );

  logic idle_q, bad_q, starts_tile_q, ends_command_q, reads_q, keeps_q, drains_q;
  logic [AccAddrBits:0] acc_q;
  lane_count_t depth_q, cols_q;
  size_e a_size_q, out_size_q;

  always_ff @(posedge clk_i) begin
    if (step) begin
      idle_q         <= tile_i.idle;
      bad_q          <= tile_i.bad_command;
      starts_tile_q  <= first && !tile_i.idle;
      ends_command_q <= ends_tile && tile_i.ends_command;
      reads_q        <= tile_i.reads_sums && !tile_i.idle;
      keeps_q        <= tile_i.keeps_sums && !tile_i.idle;
      drains_q       <= !tile_i.keeps_sums && !tile_i.idle;
      acc_q          <= first ? tile_i.acc : acc_q + 1'b1;
      depth_q        <= tile_i.idle ? '0 : tile_i.depth;
      cols_q         <= tile_i.cols;
      a_size_q       <= tile_i.loops.a_size;
      out_size_q     <= tile_i.loops.out_size;
    end
    valid_o <= rst_ni && (step || (valid_o && !ready_i));
  end

  assign row_o         = a[RowOffsetBits+:RowAddrBits];
  assign skip_o        = depth_q == 0;
  assign ends_writer_o = ends_command_q && drains_q;

  // The rows that left last, newest first.
  logic [FarEnough-1:0] recent_writes_q;
  logic [FarEnough-1:0][AccAddrBits-1:0] recent_rows_q;
  spacing_t spacing;

  always_ff @(posedge clk_i) begin
    if (valid_o && ready_i) begin
      recent_writes_q <= {recent_writes_q[FarEnough-2:0], keeps_q};
      recent_rows_q   <= {recent_rows_q[FarEnough-2:0], acc_q[AccAddrBits-1:0]};
    end
    if (!rst_ni) recent_writes_q <= '0;
  end

  always_comb begin
    spacing = FarEnough;
    if (reads_q && recent_writes_q != 0) begin
      for (int age = int'(FarEnough) - 1; age >= 0; age--) begin
        if (recent_writes_q[age] && recent_rows_q[age] == acc_q[AccAddrBits-1:0]) begin
          spacing = spacing_t'(age);
        end
      end
    end
  end

  // In the order that the row would meet them.
  cause_e cause;
  always_comb begin
    cause = bad_q ? CauseBadCommand : skip_o ? CauseNone : check_piece(a, a_size_q);
    if (cause == CauseNone && (reads_q || keeps_q) && acc_q[AccAddrBits]) begin
      cause = CauseAccumulatorRange;
    end
    if (cause == CauseNone && drains_q) cause = check_piece(out, out_size_q);
  end

  assign tag_o = '{
          idle: idle_q,
          starts_tile: starts_tile_q,
          spacing: spacing,
          piece: '{size: a_size_q, quarter: a[LaneBits+:2], elements: depth_q},
          accumulation: '{
              is_integer: a_size_q == SizeByte,
              reads: reads_q,
              writes: keeps_q,
              row: acc_q[AccAddrBits-1:0]
          },
          result: '{
              cause: cause,
              ends_command: ends_command_q,
              drains: drains_q,
              narrow: out_size_q == SizeHalf,
              row: out[RowOffsetBits+:RowAddrBits],
              upper_half: out[RowOffsetBits-1],
              cols: cols_q
          }
      };
endmodule
