// The front of the load engine. It cuts runs into chunks, one a cycle, asks AXI or VMEM for each
// chunk's data, and passes on a note of where that data goes. At a run that leaves VMEM it stays,
// repeating the note and asking for nothing.
//
// Where a run starts in the beat in which the one before it ended, that beat is read only once.
`include "assert.svh"

module dma_load_requests
  import chip_pkg::*;
  import dma_pkg::*;
  import isa_pkg::*;
(
  input  logic            clk_i,
  input  logic            rst_ni,
  input  logic            halt_i,         // Offers no new burst.
  input  logic            drained_i,      // Every chunk passed on is in VMEM.
  output logic            bus_idle_o,
  input  logic            run_valid_i,
  output logic            run_ready_o,
  input  run_t            run_i,
  input  load_op_e        op_i,
  output logic            chunk_valid_o,  // Only with chunk_ready_i.
  input  logic            chunk_ready_i,
  output chunk_t          chunk_o,
  output logic            row_valid_o,
  input  logic            row_ready_i,
  output row_addr_t       row_o,
  output logic            ar_valid_o,
  input  logic            ar_ready_i,
  output axi_pkg::burst_t ar_o,
  input  logic            beat_arrives_i
);
  localparam int unsigned CreditBits = $clog2(config_pkg::DmaReadBytes / BeatBytes);

  typedef logic [CreditBits:0] beats_t;

  typedef struct packed {
    content_e   content;
    load_op_e   op;
    logic       ends_command;
    logic       abuts;
    vmem_addr_t skew;          // Source less destination.
  } tag_t;

  function automatic chunk_offset_t chunk_mask(load_op_e op);
    return chunk_offset_t'(op == LoadOpRead ? BurstBytes - 1 : RowBytes - 1);
  endfunction

  word_t run_src, src;
  tag_t run_tag, tag;
  logic valid, ends_run, bad_source, bad_range;
  chunk_offset_t run_offset, last;
  length_t unused_reach;

  always_comb begin
    // A fill has no source. Giving it the destination's alignment cuts it at destination rows.
    run_src = run_i.far_addr;
    if (op_i == LoadOpFill) run_src[RowOffsetBits-1:0] = row_offset_t'(run_i.near_addr);
    run_offset = chunk_offset_t'(run_src) & chunk_mask(op_i);
    bad_source = run_i.far_addr >> $bits(address_t) != 0 ||
        leaves_vmem(address_t'(run_i.far_addr), run_i.extent);
    bad_range = leaves_vmem(run_i.near_addr, run_i.extent) || (op_i == LoadOpCopy && bad_source);
    run_tag = '{
        content: run_i.empty ? ContentEmpty : bad_range ? ContentBadRange : ContentData,
        op: op_i,
        ends_command: run_i.ends_command,
        abuts: run_i.abuts,
        skew: vmem_addr_t'(run_src) - vmem_addr_t'(run_i.near_addr)
    };
  end

  dma_splitter #(
    .AddressBits(32),
    .ReachBits  ($bits(length_t)),
    .MaskBits   (ChunkBits),
    .tag_t      (tag_t)
  ) chunks (
    .clk_i,
    .rst_ni,
    .valid_i(run_valid_i),
    .ready_o(run_ready_o),
    .first_i(run_src),
    .reach_i(run_i.extent + length_t'(run_offset)),
    .mask_i (chunk_mask(op_i)),
    .whole_i(run_i.empty),
    .tag_i  (run_tag),
    .valid_o(valid),
    .ready_i(chunk_valid_o && tag.content != ContentBadRange),
    .first_o(src),
    .reach_o(unused_reach),
    .last_o (last),
    .final_o(ends_run),
    .tag_o  (tag)
  );

  beats_t in_flight_q;
  logic [31:LaneBits] ar_beat_q;
  logic [BurstBits-1:LaneBits] ar_len_q, first_beat, last_beat, len;
  logic inside_command_q, has_first_beat_q, reads, copies, may_read, may_copy, ar_starts;
  vmem_addr_t origin;

  assign reads = tag.content == ContentData && tag.op == LoadOpRead;
  assign copies = tag.content == ContentData && tag.op == LoadOpCopy;
  assign may_read = (!ar_valid_o || ar_ready_i) && !in_flight_q[CreditBits] && !halt_i;
  // A copy may read what any earlier command writes, so it waits for them all.
  assign may_copy = row_ready_i && (inside_command_q || drained_i);
  assign chunk_valid_o = valid && chunk_ready_i && (reads ? may_read : !copies || may_copy);

  assign origin = vmem_addr_t'(src) & ~vmem_addr_t'(tag.op == LoadOpRead ? BeatBytes - 1 : 0);
  assign chunk_o = '{
          content: tag.content,
          op: tag.op,
          ends_command: tag.ends_command && ends_run,
          keeps_beat: reads && tag.abuts && ends_run && lane_t'(last) != '1,
          base: origin - tag.skew,
          reach: last - (chunk_offset_t'(origin) & chunk_mask(tag.op)),
          src_offset: row_offset_t'(src),
          rotation: lane_t'(tag.skew)
      };

  assign row_valid_o = valid && chunk_ready_i && copies && may_copy;
  assign row_o = src[RowOffsetBits+:RowAddrBits];
  assign first_beat = src[BurstBits-1:LaneBits];
  assign last_beat = last[BurstBits-1:LaneBits];
  assign ar_starts = valid && chunk_ready_i && reads && may_read &&
      !(has_first_beat_q && first_beat == last_beat);
  assign len = last_beat - first_beat - $bits(len)'(has_first_beat_q);
  assign ar_o = burst_at(ar_beat_q, ar_len_q);
  assign bus_idle_o = in_flight_q == 0;

  always_ff @(posedge clk_i) begin
    if (valid && (!ar_valid_o || ar_ready_i)) begin
      ar_beat_q <= {src[31:BurstBits], first_beat + $bits(len)'(has_first_beat_q)};
      ar_len_q  <= len;
    end
    if (!rst_ni) begin
      ar_valid_o       <= 1'b0;
      in_flight_q      <= '0;
      inside_command_q <= 1'b0;
      has_first_beat_q <= 1'b0;
    end else begin
      ar_valid_o <= ar_starts || (ar_valid_o && !ar_ready_i);
      if (ar_starts) begin
        in_flight_q <= in_flight_q + beats_t'(len) + beats_t'(1'(!beat_arrives_i));
      end else if (beat_arrives_i) begin
        in_flight_q <= in_flight_q - 1'b1;
      end
      if (chunk_valid_o) begin
        inside_command_q <= !chunk_o.ends_command;
        has_first_beat_q <= chunk_o.keeps_beat;
      end
    end
  end

  `ASSERT(beats_were_asked_for, !beat_arrives_i || in_flight_q != 0)
endmodule
