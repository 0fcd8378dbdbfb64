// The SDRAM's pins, through the DDR registers in their pads. nextpnr cannot constrain pin timing,
// and these make it independent of placement. The device gets the inverted clock, which leaves half
// a cycle each for setup and hold.
module sdram_pads
  import sdram_pkg::*;
#(
  parameter int unsigned DataBits    = 16,
  parameter int unsigned AddressBits = 13
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  pins_t                  pins_i,
  output samples_t               samples_o,
  output logic                   clk_o,
  output logic [2:0]             command_no,
  output logic [1:0]             bank_o,
  output logic [AddressBits-1:0] address_o,
  output logic [DataBits/8-1:0]  mask_o,
  inout  wire  [DataBits-1:0]    data_io
);
  localparam int unsigned Outputs = 5 + AddressBits + DataBits / 8 + DataBits;

  logic [Outputs-1:0] inner, outer;
  logic [DataBits-1:0] data_out, data_in;
  logic unused_pins;

  assign inner = {
    ~pins_i.command,
    pins_i.bank,
    pins_i.address[AddressBits-1:0],
    pins_i.mask[DataBits/8-1:0],
    pins_i.data[DataBits-1:0]
  };
  assign {command_no, bank_o, address_o, mask_o, data_out} = outer;
  assign unused_pins = ^pins_i;

  // The clock rests during reset, as the pads power up showing a command.
  ODDRX1F clock (.SCLK(clk_i), .RST(1'b0), .D0(1'b0), .D1(rst_ni), .Q(clk_o));

  for (genvar i = 0; i < Outputs; i++) begin : gen_output
    ODDRX1F pad (.SCLK(clk_i), .RST(1'b0), .D0(inner[i]), .D1(inner[i]), .Q(outer[i]));
  end

  // The data pins are driven for four cycles after a write, wherever in them the pads put its word.
  logic [2:0] writes_q;
  logic released_q;

  always_ff @(posedge clk_i) begin
    writes_q   <= {writes_q[1:0], pins_i.command == Write};
    released_q <= writes_q == 0 && pins_i.command != Write;
  end

  for (genvar i = 0; i < 32; i++) begin : gen_data
    if (i < DataBits) begin : gen_pad
      TRELLIS_IO #(
        .DIR("BIDIR")
      ) buffer (
        .B(data_io[i]),
        .I(data_out[i]),
        .T(released_q),
        .O(data_in[i])
      );

      IDDRX1F pad (
        .SCLK(clk_i),
        .RST (1'b0),
        .D   (data_in[i]),
        .Q0  (samples_o.rising[i]),
        .Q1  (samples_o.falling[i])
      );
    end else begin : gen_absent
      assign {samples_o.rising[i], samples_o.falling[i]} = '0;
    end
  end
endmodule
