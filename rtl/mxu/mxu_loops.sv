// Counts nested loops, innermost first. Each step ends one turn. The inputs must not change between
// first_o and the step at which every loop is last.
module mxu_loops #(
  parameter int unsigned Levels = 2
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  logic            [Levels-1:0] single_i,  // A loop has one turn, whatever its count.
  input  isa_pkg::count_t [Levels-1:0] counts_i,  // Otherwise 2 or more.
  input  logic                         step_i,
  output logic                         first_o,
  output logic [$clog2(Levels)-1:0]    level_o,   // The loop that advanced to reach this turn.
  output logic [Levels-1:0]            last_o
);
  // Each loop is compared a turn ahead, which keeps the comparisons out of the enables.
  isa_pkg::count_t [Levels-1:0] next_turns_q;
  logic [Levels-1:0] last_q;

  assign last_o = last_q | single_i;

  always_ff @(posedge clk_i) begin : count
    logic carry;
    if (step_i) begin
      carry = 1'b1;
      for (int level = 0; level < Levels; level++) begin
        if (carry) begin
          next_turns_q[level] <= last_o[level] ? 16'd2 : next_turns_q[level] + 1'b1;
          last_q[level]       <= !last_o[level] && next_turns_q[level] == counts_i[level];
          level_o             <= $bits(level_o)'(level);
        end
        carry &= last_o[level];
      end
      first_o <= carry;
    end
    if (!rst_ni) begin
      next_turns_q <= {Levels{16'd2}};
      last_q       <= '0;
      first_o      <= 1'b1;
    end
  end
endmodule
