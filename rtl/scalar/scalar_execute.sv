// The execute stage: the ALU, branch conditions and jump targets, in one cycle. Sums wrap.
module scalar_execute
  import isa_pkg::*;
  import scalar_pkg::*;
(
  input  logic      clk_i,
  input  logic      rst_ni,
  input  logic      flush_i,
  input  logic      advance_i,
  input  logic      valid_i,
  input  decoded_t  decoded_i,
  output logic      valid_o,
  output executed_t executed_o
);
  function automatic word_t reversed(word_t word);
    return {<<{word}};
  endfunction

  function automatic executed_t execute(decoded_t d);
    executed_t e;
    logic less;
    word_t sum, shifted;
    logic left = d.alu == AluShiftLeft;
    logic a_sign = d.intent.is_signed && d.a[31];
    logic b_sign = d.intent.is_signed && d.b[31];
    {less, sum} = {a_sign, d.a} + ({b_sign, d.b} ^ {33{d.subtract}}) + 33'(d.subtract);
    // One shifter serves both directions.
    shifted = word_t'($signed({a_sign, left ? reversed(d.a) : d.a}) >>> d.b[4:0]);
    case (d.alu)
      AluAdd: e.result = sum;
      AluLess: e.result = word_t'(less);
      AluAnd: e.result = d.a & d.b;
      AluOr: e.result = d.a | d.b;
      AluXor: e.result = d.a ^ d.b;
      AluShiftLeft: e.result = reversed(shifted);
      AluShiftRight: e.result = shifted;
      AluPassB: e.result = d.b;
    endcase
    e.intent = d.intent;
    e.kind = d.intent.action == ActionPush ? field_kind(d.intent.unit, d.intent.slot) :
             d.intent.action inside {ActionWait, ActionSignal} ? KindSync : KindUnused;
    e.slow = is_slow(d.intent.action);
    e.ends_command = ended_queue(d.intent.action, d.intent.last, d.intent.unit);
    e.taken = d.intent.action == ActionJump ||
              (d.intent.action == ActionBranch && (d.on_equal ? d.a == d.b : less) != d.on_false);
    e.c = d.c + (d.absolute ? d.a :
                 d.intent.action inside {ActionJump, ActionBranch} ? {d.intent.pc, 2'd0} : '0);
    return e;
  endfunction

  always_ff @(posedge clk_i) begin
    if (advance_i && valid_i) executed_o <= execute(decoded_i);
    if (!rst_ni || flush_i) valid_o <= 1'b0;
    else if (advance_i) valid_o <= valid_i;
  end
endmodule
