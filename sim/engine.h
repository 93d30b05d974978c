// The engine runs kernels and keeps device memory and the report. This is all that the runtime layer, which
// imitates CUDA's API, needs of it. One host thread at a time may call in, and a launch ends before it
// returns.
#pragma once

#include "base/support.h"

// ---- Settings: fill them in before anything else.

typedef struct {
    unsigned architecture;    // 75, 80, 86, 89 or 90
    unsigned multiprocessors; // what %nsmid says
    unsigned host_threads;    // for launches without race checks; 0 is one for each core
    bool checks_races;
    uint64_t budget; // the instructions that one warp may execute in a launch
} Settings;
extern Settings settings;

// ---- Memory

typedef enum {
    DEVICE_MEMORY,   // the host faults if it dereferences this
    CONSTANT_MEMORY, // likewise; a __constant__ variable
    PINNED_MEMORY,   // this and the kinds below have one address for host and device
    MANAGED_MEMORY,
    REGISTERED_MEMORY, // the program owns the bytes
} MemoryKind;

typedef struct {
    uint64_t address, size;
    uint8_t *bytes; // where the host keeps them
    MemoryKind kind;
    const char *name; // of a module's variable, which the program must not free; otherwise NULL
    unsigned flags;   // the runtime layer's own
    bool is_freed;
    struct Shadow *shadow;
} Allocation;

// Fresh memory is poison. Device addresses are multiples of 512 and are never used twice.
Allocation *memory_allocate(MemoryKind kind, uint64_t size); // NULL if the host cannot map that much
Allocation *memory_register(void *bytes, uint64_t size);     // NULL if it overlaps an allocation
void memory_free(Allocation *allocation);                    // also ends a registration
void memory_free_all(void);                                  // but for variables
Allocation *memory_find(uint64_t address);                   // the live one that holds it, or NULL
bool memory_is_device_address(uint64_t address);             // allocated or not; a signal handler may ask
uint64_t memory_in_use(void);

// Each side of these is a range inside one allocation, or else ordinary host memory. They keep track of which
// bytes were written: a copy between allocations carries that along.
void memory_copy(uint64_t to, uint64_t from, uint64_t size);
void memory_fill(uint64_t to, uint8_t value, uint64_t size);

// ---- Code

typedef struct Binary Binary; // one source file's fat binary
typedef struct Program Program;

// What a kernel's directives demand of a launch. Zero is no demand.
typedef struct {
    uint32_t max_threads[3], block[3], cluster[3], max_cluster_blocks, max_registers;
    bool needs_cluster;
} Demands;

typedef struct {
    uint32_t offset, size;
} Slot;

typedef struct {
    const char *name; // as in the source
    Demands demands;
    const Slot *parameters;
    uint32_t parameter_count, parameter_bytes;
    uint32_t static_shared_bytes, local_bytes, constant_bytes;
    unsigned registers;    // from ptxas, or 0 if the binary has no machine code
    unsigned architecture; // of the PTX
    Program *program;
} Kernel;

// This reads nothing yet. The bytes start at the magic 0xBA55ED50 and must outlive the binary. SIZE_MAX
// trusts the size in their header.
Binary *binary_open(const void *fatbin, size_t size);
Binary *binary_open_ptx(const char *ptx, size_t length);
void binary_close(Binary *binary);
void binary_reset_variables(Binary *binary); // to their initial values

// These take mangled names. On failure they return NULL, and `binary_error` says why.
const Kernel *binary_kernel(Binary *binary, const char *name); // decodes it the first time
Allocation *binary_variable(Binary *binary, const char *name);
const char *binary_error(const Binary *binary);
bool binary_has_code(Binary *binary); // PTX that this architecture can run

// ---- Launches

typedef struct {
    const Kernel *kernel;
    uint32_t grid[3], block[3], cluster[3]; // within the GPU's limits. A cluster of zeros is none
    uint32_t dynamic_shared_bytes;
    bool is_cooperative;
    const void *parameters; // laid out as the kernel's slots say
} Launch;

// What ended a launch early. It has been reported as a finding already.
typedef enum {
    NO_FAULT,
    FAULT_ADDRESS,
    FAULT_MISALIGNED,
    FAULT_ADDRESS_SPACE, // an atomic on local memory, say
    FAULT_INSTRUCTION,   // illegal, or not simulated
    FAULT_ASSERTION,
    FAULT_TRAP,
    FAULT_STACK,
    FAULT_TIMEOUT, // a deadlock, or the budget
} Fault;

Fault engine_launch(const Launch *launch);

// What cuTensorMapEncodeTiled writes in the 128 bytes of a CUtensorMap. The rest must be zero.
enum { TENSOR_MAP_MAGIC = 0x70616d74, TENSOR_MAX_RANK = 5 };
typedef struct {
    uint64_t address;
    uint64_t size[TENSOR_MAX_RANK];       // in elements, innermost first
    uint64_t stride[TENSOR_MAX_RANK - 1]; // in bytes, of dimensions 1 and up
    uint32_t magic;
    uint16_t box[TENSOR_MAX_RANK];
    uint8_t element_stride[TENSOR_MAX_RANK];
    uint8_t rank, element_bytes;
    uint8_t data_type;     // a CUtensorMapDataType
    uint8_t swizzle_bytes; // 0, 32, 64 or 128
    bool fills_with_nan;
    // In im2col mode, which has four axes, a box is box[1] pixels of box[0] channels. The windows' corners
    // run from `lower` to the image's last pixel plus `upper`, across and then down.
    bool is_im2col;
    int16_t lower[2], upper[2];
} TensorMap;

// ---- The report

// A finding with no source line. `kernel` and `hint` may be NULL. The same message is kept once.
void report_host_finding(const char *kind, bool is_error, const char *kernel, const char *message,
                         const char *hint);
// An error of the kind `launch`, on the kernel's own line.
void report_launch_finding(const Kernel *kernel, const char *message, const char *hint);
struct json_t *report_findings(void); // those since the last take, on loan; NULL if there are none
char *report_take(void);              // JSON of all since the last take; the caller frees it
