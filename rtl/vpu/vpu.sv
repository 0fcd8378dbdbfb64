// The vector unit: an engine that runs the vector queue's commands, as docs/vector.md defines them.
//
// The front (decoder, sequencer, addresser) cuts a command into steps and queues them with their
// reads. The back (operands, lanes, writer) takes a step a cycle, and stands still as a whole when
// it lacks data or a grant. The front prepares the next command while the back drains, but its
// reads start only once the last write has been granted. So a command sees all earlier writes, and
// the back's controls never change under a step.
`include "assert.svh"

module vpu
  import chip_pkg::*;
  import isa_pkg::*;
  import vpu_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic        cmd_valid_i,
  output logic        cmd_ready_o,
  input  vector_cmd_t cmd_i,
  output logic        done_o,
  output cause_e      fault_o,
  output vmem_read_t  a_read_o,
  input  logic        a_grant_i,
  input  row_t        a_data_i,
  output vmem_read_t  b_read_o,
  input  logic        b_grant_i,
  input  row_t        b_data_i,
  output vmem_write_t result_write_o,
  input  logic        result_grant_i
);
  // ---- The front.

  typedef enum logic [2:0] {
    Idle,
    Decoding,
    Planning,
    Checking,  // A command that faults or has nothing to do waits here for its turn.
    Stepping,
    Reading,   // All steps are queued; some reads are not made yet.
    Outside    // A step would have left VMEM.
  } state_e;

  state_e state_q;
  vector_cmd_t cmd_q;
  plan_t plan;
  control_t next_control, control_q;
  position_t position;
  step_t queued_step, step;
  ask_t a_ask, b_ask;
  logic illegal, misaligned, empty, outside;
  logic starts, position_valid, addressed, step_room, queues, a_waiting, b_waiting;
  logic launches, launched_q;  // The back has taken up the front's command.
  logic busy_q, finishes;

  assign cmd_ready_o = state_q == Idle;
  assign starts = state_q == Checking && !illegal && !misaligned && !empty;
  assign queues = state_q == Stepping && addressed && step_room;
  assign launches = state_q inside {Stepping, Reading} && !launched_q && (!busy_q || finishes);

  always_ff @(posedge clk_i) begin
    if (cmd_valid_i && cmd_ready_o) cmd_q <= cmd_i;
    if (launches) control_q <= next_control;
  end

  always_ff @(posedge clk_i) begin
    done_o <= finishes;
    if (finishes) busy_q <= 1'b0;
    if (launches) {busy_q, launched_q} <= '1;

    unique case (state_q)
      Idle:     if (cmd_valid_i) state_q <= Decoding;
      Decoding: state_q <= Planning;
      Planning: state_q <= Checking;
      Checking: begin
        if (starts) state_q <= Stepping;
        else if (!busy_q) begin
          if (illegal) fault_o <= CauseBadCommand;
          else if (!empty) fault_o <= CauseMisaligned;
          else begin
            done_o  <= 1'b1;
            state_q <= Idle;
          end
        end
      end
      Stepping: begin
        if (queues && outside) state_q <= Outside;
        else if (queues && queued_step.token.last) state_q <= Reading;
      end
      Reading: begin
        if (launched_q && !a_waiting && !b_waiting) begin
          launched_q <= 1'b0;
          state_q    <= Idle;
        end
      end
      default:  if (launched_q || !busy_q) fault_o <= CauseVmemRange;
    endcase

    if (!rst_ni) begin
      state_q    <= Idle;
      launched_q <= 1'b0;
      busy_q     <= 1'b0;
      done_o     <= 1'b0;
      fault_o    <= CauseNone;
    end
  end

  vpu_decoder decoder (
    .clk_i,
    .decode_i    (state_q == Decoding),
    .cmd_i       (cmd_q),
    .illegal_o   (illegal),
    .misaligned_o(misaligned),
    .empty_o     (empty),
    .plan_o      (plan),
    .control_o   (next_control)
  );

  vpu_sequencer sequencer (
    .clk_i,
    .rst_ni,
    .start_i   (starts),
    .plan_i    (plan),
    .valid_o   (position_valid),
    .ready_i   (step_room),
    .position_o(position)
  );

  vpu_addresser addresser (
    .clk_i,
    .rst_ni,
    .start_i   (state_q == Checking),
    .cmd_i     (cmd_q),
    .shape_i   (plan.shape),
    .search_i  (next_control.writer.search),
    .valid_i   (position_valid),
    .position_i(position),
    .valid_o   (addressed),
    .ready_i   (step_room),
    .step_o    (queued_step),
    .a_read_o  (a_ask),
    .b_read_o  (b_ask),
    .outside_o (outside)
  );

  // ---- Between the two.

  logic step_valid, step_ready, a_valid, a_ready, b_valid, b_ready, steps_room, a_room, b_room;
  row_t a_row, b_row;

  assign step_room = steps_room && a_room && b_room;

  // Steps are wide, so they wait in block RAM, as their rows do.
  registered_block_fifo #(
    .payload_t(step_t),
    .Depth    (StepDepth)
  ) steps (
    .clk_i,
    .rst_ni,
    .valid_i(queues),
    .ready_o(steps_room),
    .data_i (queued_step),
    .valid_o(step_valid),
    .ready_i(step_ready),
    .data_o (step)
  );

  vpu_read_port a_port (
    .clk_i,
    .rst_ni,
    .ask_i    ({queues && a_ask.valid, a_ask.row}),
    .room_o   (a_room),
    .open_i   (launched_q),
    .waiting_o(a_waiting),
    .valid_o  (a_valid),
    .ready_i  (a_ready),
    .data_o   (a_row),
    .read_o   (a_read_o),
    .grant_i  (a_grant_i),
    .data_i   (a_data_i)
  );

  vpu_read_port b_port (
    .clk_i,
    .rst_ni,
    .ask_i    ({queues && b_ask.valid, b_ask.row}),
    .room_o   (b_room),
    .open_i   (launched_q),
    .waiting_o(b_waiting),
    .valid_o  (b_valid),
    .ready_i  (b_ready),
    .data_o   (b_row),
    .read_o   (b_read_o),
    .grant_i  (b_grant_i),
    .data_i   (b_data_i)
  );

  // ---- The back. It advances only with a step or after the last, never between two: a reduction
  // counts on exactly AdderStages steps being in the adders.

  logic may_advance, advance_q, write_room;
  token_t operands_token, result_token;
  entry_t entry;
  vector_t a, b, c, sum, index;
  curve_vector_t curve;

  always_ff @(posedge clk_i) advance_q <= rst_ni && busy_q && may_advance && write_room;

  vpu_operands operands (
    .clk_i,
    .rst_ni,
    .control_i    (control_q.operands),
    .launch_i     (launches),
    .step_valid_i (step_valid),
    .step_ready_o (step_ready),
    .step_i       (step),
    .a_valid_i    (a_valid),
    .a_ready_o    (a_ready),
    .a_row_i      (a_row),
    .b_valid_i    (b_valid),
    .b_ready_o    (b_ready),
    .b_row_i      (b_row),
    .may_advance_o(may_advance),
    .advance_i    (advance_q),
    .token_o      (operands_token),
    .entry_o      (entry),
    .a_o          (a),
    .b_o          (b),
    .c_o          (c)
  );

  vpu_lanes lanes (
    .clk_i,
    .rst_ni,
    .control_i(control_q.lanes),
    .advance_i(advance_q),
    .token_i  (operands_token),
    .entry_i  (entry),
    .a_i      (a),
    .b_i      (b),
    .c_i      (c),
    .token_o  (result_token),
    .sum_o    (sum),
    .index_o  (index),
    .curve_o  (curve)
  );

  vpu_writer writer (
    .clk_i,
    .rst_ni,
    .control_i (control_q.writer),
    .advance_i (advance_q),
    .token_i   (result_token),
    .sum_i     (sum),
    .index_i   (index),
    .curve_i   (curve),
    .room_o    (write_room),
    .finishes_o(finishes),
    .write_o   (result_write_o),
    .grant_i   (result_grant_i)
  );

  `ASSERT(writes_belong_to_a_command, busy_q || !(result_write_o.valid || finishes))
  `ASSERT(no_step_is_left_behind, !finishes || !(operands_token.valid || result_token.valid))
endmodule
