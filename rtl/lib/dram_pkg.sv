// What the HBM2 and the SDRAM controller share.
package dram_pkg;
  // One beat of an AXI burst.
  typedef struct packed {
    axi_pkg::id_t   id;
    axi_pkg::resp_e resp;
    logic           last;
    logic [31:0]    address;
  } beat_t;

  // How often each happened in this cycle.
  typedef struct packed {
    logic [4:0] row_hits;
    logic [4:0] row_misses;
    logic [4:0] row_conflicts;
    logic [4:0] refresh_stalls;
  } events_t;
endpackage
