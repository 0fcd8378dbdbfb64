// Sends words as a frame. The last is followed by the CRC and by End, twice, so that one lost byte
// never leaves the host waiting.
module uart_frame_sender
  import uart_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        valid_i,
  output logic        ready_o,
  input  logic        last_i,
  input  logic [31:0] word_i,
  output logic        byte_valid_o,
  input  logic        byte_ready_i,
  output logic [7:0]  byte_o
);
  typedef enum logic [1:0] {
    Words,
    LastWord,
    Crc,
    Ends
  } phase_e;

  phase_e phase_q;
  logic [31:0] word_q, crc;
  logic [2:0] bytes_q;  // Still to go.
  logic escaped_q, crc_idle, moves, escapes;

  assign ready_o = phase_q == Words && bytes_q == 0;
  assign moves   = bytes_q != 0 && !byte_valid_o && crc_idle;
  assign escapes = phase_q != Ends && !escaped_q && (word_q[7:0] == End || word_q[7:0] == Escape);

  uart_crc crc32 (
    .clk_i,
    .clear_i(!rst_ni || phase_q == Ends),
    .valid_i(moves && !escapes),
    .data_i (word_q[7:0]),
    .idle_o (crc_idle),
    .crc_o  (crc)
  );

  always_ff @(posedge clk_i) begin
    if (byte_ready_i) byte_valid_o <= 1'b0;
    if (moves) begin
      byte_valid_o <= 1'b1;
      escaped_q    <= escapes;
      if (phase_q == Ends) byte_o <= End;
      else byte_o <= escapes ? Escape : word_q[7:0] ^ (escaped_q ? EscapeFlip : '0);
      if (!escapes) {word_q[23:0], bytes_q} <= {word_q[31:8], bytes_q - 1'b1};
    end
    if (bytes_q == 0) begin
      case (phase_q)
        Words: if (valid_i) {phase_q, word_q, bytes_q} <= {last_i ? LastWord : Words, word_i, 3'd4};
        LastWord: if (crc_idle) {phase_q, word_q, bytes_q} <= {Crc, crc, 3'd4};
        Crc: {phase_q, bytes_q} <= {Ends, 3'd2};
        default: phase_q <= Words;
      endcase
    end
    if (!rst_ni) {phase_q, bytes_q, escaped_q, byte_valid_o} <= {Words, 5'd0};
  end
endmodule
