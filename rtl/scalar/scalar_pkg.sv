// What passes between the scalar unit's stages. Each word of an instruction makes one operation.
package scalar_pkg;
  import control_pkg::pc_t;
  import isa_pkg::*;

  typedef logic [4:0] reg_t;

  typedef enum logic [3:0] {
    ActionWrite,  // Writes the result to rd; with r0, nothing.
    ActionMultiply,
    ActionJump,
    ActionBranch,
    ActionLoad,
    ActionStore,
    ActionWait,
    ActionSignal,
    ActionMark,
    ActionHalt,
    ActionPush  // A word of a command.
  } action_e;

  typedef enum logic [2:0] {
    AluAdd,
    AluLess,
    AluAnd,
    AluOr,
    AluXor,
    AluShiftLeft,
    AluShiftRight,
    AluPassB
  } alu_e;

  // The part of an operation that travels to the last stage unchanged.
  typedef struct packed {
    action_e    action;
    cause_e     cause;
    pc_t        pc;
    logic       last;  // Of its instruction's words.
    reg_t       rd;
    logic       is_signed;
    logic [1:0] size;  // Of a load or store, as a power of two.
    unit_e      unit;
    logic [4:0] slot;
  } intent_t;

  typedef struct packed {
    intent_t intent;
    alu_e    alu;
    logic    subtract;
    logic    on_equal;  // A branch tests a = b, not a < b.
    logic    on_false;
    logic    absolute;  // A jump's target counts from a, not from its PC.
    word_t   a;
    word_t   b;
    word_t   c;         // A jump's distance, or what a store or multiply needs later.
  } decoded_t;

  // Registers to put in an operation's a, b and c.
  typedef struct packed {
    reg_t rs;  // For a.
    reg_t rt;
    logic t_is_b;
    logic t_is_c;
  } sources_t;

  typedef struct packed {
    intent_t intent;
    kind_e   kind;
    logic    slow;  // It holds the last stage for more than a cycle.
    logic [UnitCount-1:1] ends_command;  // For that queue.
    logic    taken;
    word_t   result;
    word_t   c;       // Now a jump's target.
  } executed_t;

  function automatic logic [UnitCount-1:1] queue_bit(unit_e unit);
    for (int u = 1; u < UnitCount; u++) queue_bit[u] = unit == unit_e'(u);
  endfunction

  function automatic logic is_slow(action_e action);
    return !(action inside {ActionWrite, ActionJump, ActionBranch, ActionMark, ActionPush});
  endfunction

  function automatic logic [UnitCount-1:1] ended_queue(action_e action, logic last, unit_e unit);
    return action == ActionPush && last ? queue_bit(unit) : '0;
  endfunction
endpackage
