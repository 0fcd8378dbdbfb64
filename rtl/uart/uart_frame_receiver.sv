// Gathers bytes into a frame, and holds its words until release_i. A frame of less than a word is
// ignored, and so is one that began before the last was released.
module uart_frame_receiver
  import uart_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        byte_valid_i,  // At least ten cycles apart.
  input  logic [7:0]  byte_i,
  output logic        valid_o,
  output logic        intact_o,
  output logic [9:0]  words_o,       // With the CRC. It stops at 512.
  output logic [31:0] word_o,
  input  logic        next_word_i,
  input  logic        release_i
);
  // The CRC of any bytes that are followed by their own.
  localparam logic [31:0] Residue = 32'h2144df1c;

  logic [31:0] word_q, crc;
  logic [7:0] data;
  logic [1:0] bytes_q;
  logic escaped_q, missed_q, whole_q, clear_q, takes, unused_idle, unused_room, unused_valid;

  assign data  = escaped_q ? byte_i ^ EscapeFlip : byte_i;
  assign takes = byte_valid_i && !valid_o && !missed_q && byte_i != End && byte_i != Escape;

  uart_crc crc32 (
    .clk_i,
    .clear_i(clear_q),
    .valid_i(takes),
    .data_i (data),
    .idle_o (unused_idle),
    .crc_o  (crc)
  );

  registered_block_fifo #(
    .payload_t(logic [31:0]),
    .Depth    (512)
  ) words (
    .clk_i,
    .rst_ni (rst_ni && !clear_q),
    .valid_i(whole_q),
    .ready_o(unused_room),
    .data_i (word_q),
    .valid_o(unused_valid),
    .ready_i(next_word_i),
    .data_o (word_o)
  );

  always_ff @(posedge clk_i) begin
    intact_o <= crc == Residue && bytes_q == 0;
    whole_q  <= takes && bytes_q == 3;
    clear_q  <= !rst_ni || release_i;
    if (takes) {word_q, bytes_q} <= {data, word_q[31:8], bytes_q + 1'b1};
    if (whole_q && !words_o[9]) words_o <= words_o + 1'b1;
    if (byte_valid_i) begin
      escaped_q <= byte_i == Escape;
      missed_q  <= byte_i != End && (missed_q || valid_o);
      if (byte_i == End && words_o != 0) valid_o <= 1'b1;
      if (byte_i == End && words_o == 0) clear_q <= 1'b1;
    end
    if (clear_q) {valid_o, whole_q, bytes_q, words_o} <= '0;
    if (!rst_ni) {escaped_q, missed_q} <= '0;
  end
endmodule
