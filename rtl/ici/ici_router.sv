// The chip's share of the network: its ports, and the ways between them. Packets go along x first,
// then along y. Each port has a stream of packets from this chip, and one of packets for it.
//
// A ring of full buffers could wait on itself for ever. So one link of each ring is its dateline,
// where packets move to channel 1; as none goes all the way round, neither channel forms a circle.
module ici_router
  import ici_pkg::*;
#(
  parameter int unsigned Ports = PortSlots
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,      // For three cycles or more.
  input  logic  [TimeoutBits-1:0] timeout_i,
  input  logic  [1:0]             dateline_i,  // For x and y: the links out of this chip are that.
  input  logic  [Ports-1:0]       inject_valid_i,
  output logic  [Ports-1:0]       inject_ready_o,
  input  flit_t [Ports-1:0]       inject_flit_i,
  output logic  [Ports-1:0]       eject_valid_o,
  input  logic  [Ports-1:0]       eject_ready_i,
  output flit_t [Ports-1:0]       eject_flit_o,
  output logic  [Ports-1:0]       up_o,
  output logic  [Ports-1:0]       dead_o,
  output logic  [Ports-1:0]       busy_o,      // It holds a packet, or waits for an acknowledgement.
  output logic  [Ports-1:0]       error_o,
  output logic  [Ports-1:0]       replay_o,
  input  logic  [Ports-1:0]       ici_tx_ready_i,
  output logic  [Ports-1:0][31:0] ici_tx_data_o,
  input  logic  [Ports-1:0]       ici_rx_clk_i,
  input  logic  [Ports-1:0]       ici_rx_valid_i,
  input  logic  [Ports-1:0][31:0] ici_rx_data_i
);
  if (Ports != 2 && Ports != 4) begin : gen_bad_ports
    $error("Ports must be 2 or 4");
  end

  localparam int unsigned XChannels = 2 * Channels;

  // The heads of the receive buffers, and who takes from them.
  logic [Channels-1:0] valid[Ports], ejected[Ports], passed[Ports];
  logic [XChannels-1:0] turned[Ports];
  flit_t head[Ports][Channels];

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    // This port sends for this chip, for the port opposite, and if it is on y for both on x.
    localparam int unsigned Sources = 1 + Channels + (p >= North ? XChannels : 0);
    localparam exit_e Turn = p == North ? ExitNorth : ExitSouth;

    logic [Sources-1:0] source_valid, source_ready, wants, may_go;
    logic [Channels-1:0] room, for_here, taken;
    flit_t source[Sources], flit;
    logic flit_valid;
    /* verilator lint_off UNUSEDSIGNAL */
    header_t own, header[Sources], arrived[Channels];
    /* verilator lint_on UNUSEDSIGNAL */

    always_comb begin
      own = inject_flit_i[p].word;
      if (inject_flit_i[p].first) own.channel = dateline_i[p/2];
    end
    assign source[0]         = '{inject_flit_i[p].first, inject_flit_i[p].last, own};
    assign source_valid[0]   = inject_valid_i[p];
    assign inject_ready_o[p] = source_ready[0];
    assign passed[p^1]       = source_ready[1+:Channels];
    assign turned[p]         = XChannels'(source_ready >> (1 + Channels));

    for (genvar s = 0; s < Sources; s++) begin : gen_source
      localparam bit Ahead = s <= Channels;
      if (s != 0) begin : gen_buffer
        localparam int unsigned From = Ahead ? p ^ 1 : (s - 1) / Channels - 1;
        assign source[s]       = head[From][(s-1)%Channels];
        assign source_valid[s] = valid[From][(s-1)%Channels];
      end
      assign header[s] = source[s].word;
      assign wants[s]  = source_valid[s] && source[s].first &&
                         (s == 0 || header[s].exit == (Ahead ? ExitAhead : Turn));
      assign may_go[s] = room[header[s].channel];
    end

    for (genvar c = 0; c < Channels; c++) begin : gen_channel
      assign arrived[c]  = head[p][c].word;
      assign for_here[c] = valid[p][c] && head[p][c].first && arrived[c].exit == ExitHere;
    end

    always_comb begin
      taken = ejected[p] | passed[p];
      for (int y = 0; y < Ports; y++) taken |= Channels'(turned[y] >> Channels * p);
    end

    ici_merge #(
      .Sources(Sources)
    ) outgoing (
      .clk_i,
      .rst_ni,
      .request_i(wants & may_go),
      .valid_i  (source_valid),
      .ready_o  (source_ready),
      .flit_i   (source),
      .valid_o  (flit_valid),
      .ready_i  (1'b1),
      .flit_o   (flit)
    );

    ici_merge #(
      .Sources(Channels)
    ) incoming (
      .clk_i,
      .rst_ni,
      .request_i(for_here),
      .valid_i  (valid[p]),
      .ready_o  (ejected[p]),
      .flit_i   (head[p]),
      .valid_o  (eject_valid_o[p]),
      .ready_i  (eject_ready_i[p]),
      .flit_o   (eject_flit_o[p])
    );

    ici_port #(
      .Turns(p < North && Ports > North)
    ) port (
      .clk_i,
      .rst_ni,
      .timeout_i,
      .ahead_is_dateline_i(dateline_i[p/2]),
      .turn_is_dateline_i (dateline_i[1]),
      .wanted_i           (wants != 0),
      .valid_i            (flit_valid),
      .flit_i             (flit),
      .room_o             (room),
      .valid_o            (valid[p]),
      .ready_i            (taken),
      .flit_o             (head[p]),
      .up_o               (up_o[p]),
      .dead_o             (dead_o[p]),
      .busy_o             (busy_o[p]),
      .error_o            (error_o[p]),
      .replay_o           (replay_o[p]),
      .tx_ready_i         (ici_tx_ready_i[p]),
      .tx_data_o          (ici_tx_data_o[p]),
      .rx_clk_i           (ici_rx_clk_i[p]),
      .rx_valid_i         (ici_rx_valid_i[p]),
      .rx_data_i          (ici_rx_data_i[p])
    );
  end
endmodule
