// The address side of the store engine. It cuts runs into beats, one a cycle, offers AW with the
// first beat of each burst, and turns the B responses into done_o and fault_o. After stop_i, a
// fault or a run that leaves VMEM, it finishes the burst that it is in and starts no other.
`include "assert.svh"

module dma_store_bursts
  import dma_pkg::*;
  import isa_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            stop_i,
  output logic            bus_idle_o,
  output logic            done_o,
  output cause_e          fault_o,
  input  logic            run_valid_i,
  output logic            run_ready_o,
  input  run_t            run_i,
  output logic            beat_valid_o,  // Only with beat_ready_i.
  input  logic            beat_ready_i,
  output store_beat_t     beat_o,
  output logic            aw_valid_o,
  input  logic            aw_ready_i,
  output axi_pkg::burst_t aw_o,
  input  logic            b_valid_i,
  output logic            b_ready_o,
  input  logic            b_failed_i
);
  typedef logic [BurstBits-1:LaneBits] len_t;

  typedef struct packed {
    content_e content;
    logic     ends_command;
  } outcome_t;

  typedef struct packed {
    outcome_t    outcome;
    row_offset_t skew;     // Source less destination.
  } tag_t;

  tag_t run_tag, tag;
  word_t dst;
  length_t reach;
  lane_t last_lane;
  logic valid, ends_run, moves, unused_abuts;

  assign unused_abuts = run_i.abuts;

  always_comb begin
    run_tag.outcome.content = run_i.empty ? ContentEmpty :
        leaves_vmem(run_i.near_addr, run_i.extent) ? ContentBadRange : ContentData;
    run_tag.outcome.ends_command = run_i.ends_command;
    run_tag.skew = row_offset_t'(run_i.near_addr) - row_offset_t'(run_i.far_addr);
  end

  dma_splitter #(
    .AddressBits(32),
    .ReachBits  ($bits(length_t)),
    .MaskBits   (LaneBits),
    .tag_t      (tag_t)
  ) beats (
    .clk_i,
    .rst_ni,
    .valid_i(run_valid_i),
    .ready_o(run_ready_o),
    .first_i(run_i.far_addr),
    .reach_i(run_i.extent + length_t'(lane_t'(run_i.far_addr))),
    .mask_i ('1),
    .whole_i(run_i.empty),
    .tag_i  (run_tag),
    .valid_o(valid),
    .ready_i(moves),
    .first_o(dst),
    .reach_o(reach),
    .last_o (last_lane),
    .final_o(ends_run),
    .tag_o  (tag)
  );

  logic [31:LaneBits] aw_beat_q;
  len_t aw_len_q, len_to_boundary;
  logic inside_burst_q, halted_q, has_data, may_start, starts, burst_ends_run, outcome_room;
  row_offset_t src_first, src_last;

  assign has_data = tag.outcome.content == ContentData;
  assign may_start = outcome_room && !halted_q && !stop_i && (!aw_valid_o || aw_ready_i);
  assign starts = valid && beat_ready_i && !inside_burst_q && may_start;
  assign moves = starts || (beat_ready_i && inside_burst_q);
  assign len_to_boundary = ~dst[BurstBits-1:LaneBits];
  assign burst_ends_run = reach >> LaneBits <= length_t'(len_to_boundary);
  assign aw_o = burst_at(aw_beat_q, aw_len_q);

  assign src_first = row_offset_t'(dst) + tag.skew;
  assign src_last = row_offset_t'({dst[31:LaneBits], last_lane}) + tag.skew;
  assign beat_valid_o = moves && has_data;
  assign beat_o = '{
          ends_burst: ends_run || len_to_boundary == 0,
          ends_run: ends_run,
          straddles: src_last < src_first,
          first_lane: lane_t'(dst),
          last_lane: last_lane,
          src_first: src_first,
          src_last: src_last
      };

  // One entry for each burst that awaits its response, and for each command without a burst.
  outcome_t newest, oldest;
  logic oldest_valid, awaits_b, retires;
  cause_e cause;

  assign newest.content = tag.outcome.content;
  assign newest.ends_command = tag.outcome.ends_command && (ends_run || burst_ends_run);

  fifo #(
    .payload_t(outcome_t),
    .Depth    (OutstandingBursts)
  ) outcomes (
    .clk_i,
    .rst_ni,
    .valid_i(starts),
    .ready_o(outcome_room),
    .data_i (newest),
    .valid_o(oldest_valid),
    .ready_i(retires),
    .data_o (oldest)
  );

  assign awaits_b = oldest.content == ContentData;
  assign b_ready_o = oldest_valid && awaits_b;
  assign retires = oldest_valid && (!awaits_b || b_valid_i);
  assign cause = cause_of(awaits_b && b_failed_i ? ContentBusError : oldest.content);
  assign bus_idle_o = !oldest_valid;

  always_ff @(posedge clk_i) begin
    if (valid && (!aw_valid_o || aw_ready_i)) begin
      aw_beat_q <= dst[31:LaneBits];
      aw_len_q  <= burst_ends_run ? reach[BurstBits-1:LaneBits] : len_to_boundary;
    end
    if (!rst_ni) begin
      aw_valid_o     <= 1'b0;
      inside_burst_q <= 1'b0;
      halted_q       <= 1'b0;
      done_o         <= 1'b0;
      fault_o        <= CauseNone;
    end else begin
      aw_valid_o <= (starts && has_data) || (aw_valid_o && !aw_ready_i);
      if (moves) inside_burst_q <= has_data && !beat_o.ends_burst;
      if ((starts && newest.content == ContentBadRange) || (retires && cause != CauseNone)) begin
        halted_q <= 1'b1;
      end
      done_o <= retires && oldest.ends_command && cause == CauseNone && fault_o == CauseNone;
      if (retires && fault_o == CauseNone) fault_o <= cause;
    end
  end

  `ASSERT(bursts_lie_inside_runs, !inside_burst_q || valid)
endmodule
