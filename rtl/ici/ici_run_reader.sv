// Reads a run of VMEM, and gives it out a word a cycle. It fetches the next row while the words of
// one go, which hides VMEM's latency if a row has eight words or more.
module ici_run_reader
  import chip_pkg::*;
  import ici_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        start_i,    // Only once every word of the run before is taken.
  input  word_addr_t  first_i,
  input  row_addr_t   last_row_i,
  output logic        valid_o,    // Past the run's end it means nothing.
  input  logic        ready_i,
  output logic [31:0] word_o,
  output logic        ask_o,
  output row_addr_t   ask_row_o,
  input  logic        asked_i,
  input  logic        row_valid_i,
  input  row_t        row_i
);
  row_t next_q, row_q;
  row_addr_t last_row_q;
  logic [LaneBits-1:0] lane_q;
  logic fetching_q, next_free_q, next_valid_q, last_lane_q, row_free;

  assign ask_o    = fetching_q && next_free_q;
  assign row_free = !valid_o || (ready_i && last_lane_q);
  assign word_o   = row_q[32*lane_q+:32];

  always_ff @(posedge clk_i) begin
    if (next_valid_q && row_free) begin
      row_q                       <= next_q;
      {next_free_q, next_valid_q} <= 2'b10;
    end
    if (row_free) valid_o <= next_valid_q;
    if (valid_o && ready_i) begin
      lane_q      <= lane_q + 1'b1;
      last_lane_q <= lane_q == ~LaneBits'(1);
    end

    if (asked_i) begin
      next_free_q <= 1'b0;
      fetching_q  <= ask_row_o != last_row_q;
      ask_row_o   <= ask_row_o + 1'b1;
    end
    if (row_valid_i) begin
      next_q       <= row_i;
      next_valid_q <= 1'b1;
    end

    if (start_i) begin
      {ask_row_o, lane_q}   <= first_i;
      last_lane_q           <= first_i[LaneBits-1:0] == '1;
      last_row_q            <= last_row_i;
      {fetching_q, valid_o} <= 2'b10;
    end
    if (!rst_ni) {fetching_q, next_free_q, next_valid_q, valid_o} <= 4'b0100;
  end
endmodule
