// One engine's queue. It keeps commands as the words that the scalar unit sent, which fit a block
// RAM, and puts the next one together, a word a cycle, while the engine works. A command is offered
// once it has passed its waits, and signals once the engine reports it done.
//
// The queue holds QueueDepth commands that the engine has not taken. Only a command's last word
// needs room_o; the RAM always has space for the others.
`include "assert.svh"

module command_queue
  import control_pkg::*;
  import isa_pkg::*;
#(
  parameter  unit_e Unit  = UnitLoad,
  localparam type   cmd_t = logic [command_bits(Unit)-1:0]
) (
  input  logic         clk_i,
  input  logic         rst_ni,
  input  logic         push_i,
  input  queue_word_t  word_i,
  output logic         room_o,
  output logic         cmd_valid_o,
  input  logic         cmd_ready_i,
  output cmd_t         cmd_o,
  input  logic         done_i,
  input  cause_e       fault_i,
  output sync_req_t    wait_o,
  input  logic         wait_done_i,
  input  logic         wait_blocked_i,
  output sync_req_t    signal_o,
  input  logic         signal_done_i,
  output unit_status_t status_o,
  output logic         busy_o
);
  localparam int unsigned DepthBits = $clog2(config_pkg::QueueDepth);
  localparam int unsigned StartedDepth = config_pkg::HasHbm ? 32 : 16;

  typedef struct packed {
    pc_t   pc;
    logic  signals, signals2;  // The counts are not 0.
    sync_t signal;
    sync_t signal2;
  } receipt_t;

  // Words to a command.
  queue_word_t word_q;
  receipt_t receipt_q;
  logic word_room, word_valid_q, word_is_wait_q, word_taken;
  logic assembled_q, receipt_room, accepted;
  logic [DepthBits:0] queued_q;

  registered_block_fifo #(
    .payload_t(logic [$bits(queue_word_t):0]),
    .Depth    (config_pkg::QueueDepth < 16 ? 512 : 32 * config_pkg::QueueDepth)
  ) words (
    .clk_i,
    .rst_ni,
    .valid_i(push_i),
    .ready_o(word_room),
    .data_i ({word_i.slot == SlotWait || word_i.slot == SlotWait2, word_i}),
    .valid_o(word_valid_q),
    .ready_i(word_taken),
    .data_o ({word_is_wait_q, word_q})
  );

  // A wait is never a command's first word, so the command before it has gone.
  assign wait_o      = '{valid: word_valid_q && word_is_wait_q, sync: to_sync(word_q.value[23:0])};
  assign word_taken  = word_valid_q && (word_is_wait_q ? wait_done_i : !assembled_q);
  assign cmd_valid_o = assembled_q && receipt_room;
  assign accepted    = cmd_valid_o && cmd_ready_i;
  assign room_o      = !queued_q[DepthBits];

  always_ff @(posedge clk_i) begin
    if (word_valid_q && !assembled_q) begin
      if (word_q.slot == SlotPc) begin
        cmd_o     <= $bits(cmd_t)'(default_command(Unit));
        receipt_q <= '{pc: word_q.value[29:0], default: '0};
      end else begin
        cmd_o <= $bits(cmd_t)'(with_field(Unit, command_t'(cmd_o), word_q.slot, word_q.value));
        if (word_q.slot == SlotSignal) begin
          receipt_q.signal  <= wait_o.sync;
          receipt_q.signals <= wait_o.sync.count != 0;
        end
        if (word_q.slot == SlotSignal2) begin
          receipt_q.signal2  <= wait_o.sync;
          receipt_q.signals2 <= wait_o.sync.count != 0;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      assembled_q <= 1'b0;
      queued_q    <= '0;
    end else begin
      assembled_q <= assembled_q ? !accepted : word_taken && word_q.last;
      if ((push_i && word_i.last) != accepted) queued_q <= queued_q + {{DepthBits{accepted}}, 1'b1};
    end
  end

  // Finished commands to signals.
  receipt_t oldest;
  logic [$clog2(StartedDepth):0] finished_q;
  logic second_signal_q, signalled, retire;
  cause_e fault_q;

  fifo #(
    .payload_t(receipt_t),
    .Depth    (StartedDepth)
  ) receipts (
    .clk_i,
    .rst_ni,
    .valid_i(accepted),
    .ready_o(receipt_room),
    .data_i (receipt_q),
    .valid_o(busy_o),
    .ready_i(retire),
    .data_o (oldest)
  );

  assign signalled = finished_q != 0 && (signal_done_i || !oldest.signals && !second_signal_q);
  assign retire    = signalled && (second_signal_q || !oldest.signals2);

  always_ff @(posedge clk_i) begin
    if (finished_q != 0) signal_o.sync <= second_signal_q ? oldest.signal2 : oldest.signal;
    if (!rst_ni) begin
      finished_q      <= '0;
      second_signal_q <= 1'b0;
      signal_o.valid  <= 1'b0;
      fault_q         <= CauseNone;
    end else begin
      if (done_i != retire) finished_q <= finished_q + {{$clog2(StartedDepth){retire}}, 1'b1};
      if (signalled) second_signal_q <= !retire;
      signal_o.valid <= finished_q != 0 && !signalled;
      if (finished_q == 0) fault_q <= fault_i;
    end
  end

  assign status_o = '{
          fault: fault_q,
          idle: queued_q == 0 && !busy_o,
          waiting: wait_blocked_i && queued_q != 0 && !busy_o,
          pc: busy_o ? oldest.pc : receipt_q.pc,
          awaited: wait_o.sync
      };

  `ASSERT(word_has_room, !push_i || (word_room && (room_o || !word_i.last)))
  `ASSERT(done_has_command, !done_i || busy_o)
  `ASSERT_HELD(command_held, cmd_valid_o, cmd_ready_i, cmd_o)
endmodule
