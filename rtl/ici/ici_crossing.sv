// Carries a stream from the wire's clock to the chip's, through a ring with Gray-coded pointers.
// Nothing stalls: the reader takes an entry a cycle, and the writer must give fewer on average.
//
// Only the reader has a reset, of three cycles or more, in which it skips what has come. Any
// value is a Gray code, so the writer may start anywhere.
module ici_crossing #(
  parameter type         payload_t = logic [7:0],
  parameter int unsigned IndexBits = 4
) (
  input  logic     rx_clk_i,
  input  logic     valid_i,
  input  payload_t data_i,
  input  logic     clk_i,
  input  logic     rst_ni,
  output logic     valid_o,
  output payload_t data_o
);
  typedef logic [IndexBits-1:0] gray_t;

  function automatic gray_t successor(gray_t gray);
    gray_t binary;
    for (int i = 0; i < IndexBits; i++) binary[i] = ^(gray >> i);
    binary += 1'b1;
    return binary ^ (binary >> 1);
  endfunction

  (* ram_style = "distributed" *) logic [$bits(payload_t)-1:0] entries_q[1 << IndexBits];
  gray_t write_q, read_q;
  (* async_reg = "true" *) gray_t settling_q, written_q;

  always_ff @(posedge rx_clk_i) begin
    if (valid_i) begin
      entries_q[write_q] <= data_i;
      write_q            <= successor(write_q);
    end
  end

  always_ff @(posedge clk_i) begin
    written_q  <= settling_q;
    settling_q <= write_q;
    valid_o    <= 1'b0;
    if (!rst_ni) begin
      read_q <= written_q;
    end else if (read_q != written_q) begin
      valid_o <= 1'b1;
      data_o  <= entries_q[read_q];
      read_q  <= successor(read_q);
    end
  end
endmodule
