// Carries one ICI port over a few ordinary pins, a word in 32 / Pins pieces, lowest first.
//
// The clock goes with the data, at half the chip's rate, and rises midway between its changes. That
// leaves a whole cycle of the chip for skew each way, so no pin needs a constraint or a delay.
// frame marks a word's last piece, so the receiver needs neither reset nor training.
module ici_phy #(
  parameter int unsigned Pins = 8
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  // To the chip.
  input  logic [31:0]     tx_data_i,
  output logic            tx_ready_o,
  output logic            rx_clk_o,
  output logic            rx_valid_o,
  output logic [31:0]     rx_data_o,
  // To the pins.
  output logic            tx_clk_o,
  output logic            tx_frame_o,
  output logic [Pins-1:0] tx_pins_o,
  input  logic            rx_clk_i,
  input  logic            rx_frame_i,
  input  logic [Pins-1:0] rx_pins_i
);
  if (!(Pins inside {1, 2, 4, 8, 16})) begin : gen_bad_pins
    $error("Pins must be 1, 2, 4, 8 or 16");
  end

  logic [$clog2(32/Pins):0] phase_q;  // Two for each piece.

  always_ff @(posedge clk_i) begin
    phase_q    <= rst_ni ? phase_q + 1'b1 : '0;
    tx_ready_o <= phase_q == ~$bits(phase_q)'(1);
    tx_clk_o   <= phase_q[0];
    tx_frame_o <= &phase_q[$high(phase_q):1];
    tx_pins_o  <= tx_data_i[Pins*phase_q[$high(phase_q):1]+:Pins];
  end

  assign rx_clk_o = rx_clk_i;

  always_ff @(posedge rx_clk_i) begin
    rx_valid_o <= rx_frame_i;
    rx_data_o  <= {rx_pins_i, rx_data_o[31:Pins]};
  end
endmodule
