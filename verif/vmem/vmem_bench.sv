// VMEM with three ports of each kind, each under a name of its own. It fills in their banks.
module vmem_bench
  import chip_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  vmem_read_t  read0_i, read1_i, read2_i,
  output logic [2:0]  read_grant_o,
  output row_t        data0_o, data1_o, data2_o,
  input  vmem_write_t write0_i, write1_i, write2_i,
  output logic [2:0]  write_grant_o,
  output logic        conflict_o
);
  row_t data[3];
  assign {data0_o, data1_o, data2_o} = {data[0], data[1], data[2]};

  function automatic vmem_read_t read_of(vmem_read_t read);
    read.bank = bank_of(read.row);
    return read;
  endfunction

  function automatic vmem_write_t write_of(vmem_write_t write);
    write.bank = bank_of(write.row);
    return write;
  endfunction

  vmem #(
    .Reads (3),
    .Writes(3)
  ) vmem (
    .read_i     ('{read_of(read0_i), read_of(read1_i), read_of(read2_i)}),
    .read_data_o(data),
    .write_i    ('{write_of(write0_i), write_of(write1_i), write_of(write2_i)}),
    .*
  );
endmodule
