// Takes the packets that one port brings for this chip, a word a cycle, and gathers their words
// into rows. A row goes when it is full or its packet ends, and a signal goes in its turn.
module ici_receiver
  import chip_pkg::*;
  import ici_pkg::*;
(
  input  logic      clk_i,
  input  logic      rst_ni,
  input  logic      valid_i,
  output logic      ready_o,
  input  flit_t     flit_i,
  output logic      valid_o,
  input  logic      taken_i,
  output delivery_t delivery_o,
  output row_t      data_o,
  output logic      busy_o
);
  flit_t flit;
  word_addr_t address_q;
  logic flit_valid, free, after_header_q;

  assign free   = !valid_o || taken_i;
  assign busy_o = flit_valid || valid_o;

  // Keeps VMEM's stalls away from the router.
  fifo #(
    .payload_t(flit_t),
    .Depth    (4)
  ) flits (
    .clk_i,
    .rst_ni,
    .valid_i,
    .ready_o,
    .data_i (flit_i),
    .valid_o(flit_valid),
    .ready_i(free),
    .data_o (flit)
  );

  always_ff @(posedge clk_i) begin
    if (taken_i) {valid_o, delivery_o.lanes} <= '0;
    if (flit_valid && free) begin
      /* verilator lint_off UNUSEDSIGNAL */
      automatic header_t header = flit.word;
      /* verilator lint_on UNUSEDSIGNAL */
      automatic logic [LaneBits-1:0] lane = address_q[LaneBits-1:0];
      after_header_q <= flit.first;
      if (flit.first) begin
        delivery_o.route <= header.route;
      end else if (after_header_q) begin
        address_q            <= word_addr_t'(flit.word);
        delivery_o.signal    <= control_pkg::sync_t'(flit.word);
        delivery_o.is_signal <= flit.last;
        valid_o              <= flit.last;
      end else begin
        address_q      <= address_q + 1'b1;
        delivery_o.row <= row_addr_t'(address_q >> LaneBits);
        valid_o        <= flit.last || lane == '1;
        for (int l = 0; l < config_pkg::Lanes; l++) if (lane == LaneBits'(l)) delivery_o.lanes[l] <= 1'b1;
      end
    end
    if (!rst_ni) {valid_o, delivery_o.lanes} <= '0;
  end

  // A lane may take any word until its own comes, as it is not marked before that.
  always_ff @(posedge clk_i) begin
    if (flit_valid && free) begin
      for (int l = 0; l < config_pkg::Lanes; l++) begin
        if (address_q[LaneBits-1:0] == LaneBits'(l)) data_o[32*l+:32] <= flit.word;
      end
    end
  end
endmodule
