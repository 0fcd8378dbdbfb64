// zlib's CRC-32, a bit a cycle: a byte takes far longer on the line.
module uart_crc (
  input  logic        clk_i,
  input  logic        clear_i,
  input  logic        valid_i,  // Only while idle_o.
  input  logic [7:0]  data_i,
  output logic        idle_o,
  output logic [31:0] crc_o
);
  localparam logic [31:0] Polynomial = 32'hedb88320;

  logic [31:0] state_q;
  logic [7:0] bits_q, pending_q;

  assign idle_o = !pending_q[0];
  assign crc_o  = ~state_q;

  always_ff @(posedge clk_i) begin
    bits_q    <= valid_i ? data_i : bits_q >> 1;
    pending_q <= valid_i ? '1 : pending_q >> 1;
    if (!idle_o) state_q <= state_q >> 1 ^ (state_q[0] != bits_q[0] ? Polynomial : '0);
    if (clear_i) {state_q, pending_q} <= {32'hffffffff, 8'd0};
  end
endmodule
