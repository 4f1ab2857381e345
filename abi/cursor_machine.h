/* The header that begins every task and result, and the functions of the portable core. Needs C11 or C++11. */

#ifndef CURSOR_MACHINE_H
#define CURSOR_MACHINE_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CM_HEADER_BYTES 32
#define CM_MAGIC 0x52535243 /* "CRSR" in memory */
#define CM_VERSION 1
#define CM_MAX_INTEGER 0x1fffffffffffff /* 2^53 - 1, so that a double holds any key or cursor */

enum { CM_TYPE_TASK = 1, CM_TYPE_RESULT = 2 };

enum { CM_FLAG_FORKED = 1, CM_FLAG_CANCELLING = 2 };

/* A header with several faults is refused for the one with the lowest number. */
enum {
  CM_VERDICT_ACCEPTED = 0,
  CM_VERDICT_SHORT_HEADER = 1,
  CM_VERDICT_BAD_MAGIC = 2,
  CM_VERDICT_BAD_VERSION = 3,
  CM_VERDICT_BAD_TYPE = 4,
  CM_VERDICT_BAD_FLAGS = 5,
  CM_VERDICT_RESERVED_BITS = 6,
  CM_VERDICT_BAD_KEY = 7,
  CM_VERDICT_BAD_CURSOR = 8,
  CM_VERDICT_SHORT_BODY = 9
};

/* Little-endian, with no padding. A result that refuses its task has zero in every field after the flags. */
typedef struct cm_header {
  uint32_t magic;
  uint8_t version;
  uint8_t type;
  uint8_t flags;        /* A task's CM_FLAG bits, or a result's CM_VERDICT. */
  uint8_t reserved;     /* Zero. */
  uint64_t key;         /* The continuation: 1 to CM_MAX_INTEGER. */
  uint64_t cursor;      /* A task's is below CM_MAX_INTEGER; its result's is one more. */
  uint32_t epoch;       /* The low 32 bits of the lease's epoch. */
  uint32_t body_length; /* The bytes that follow the header. */
} cm_header;

static_assert(sizeof(cm_header) == CM_HEADER_BYTES, "size");
static_assert(offsetof(cm_header, magic) == 0, "magic");
static_assert(offsetof(cm_header, version) == 4, "version");
static_assert(offsetof(cm_header, type) == 5, "type");
static_assert(offsetof(cm_header, flags) == 6, "flags");
static_assert(offsetof(cm_header, reserved) == 7, "reserved");
static_assert(offsetof(cm_header, key) == 8, "key");
static_assert(offsetof(cm_header, cursor) == 16, "cursor");
static_assert(offsetof(cm_header, epoch) == 24, "epoch");
static_assert(offsetof(cm_header, body_length) == 28, "body_length");

/*
 * In Wasm a pointer is an offset into the exported memory, all of which is the caller's. Pointers need no alignment.
 * A packet's length includes its header. Its body is never read.
 */

/* Checks nothing. */
void cm_write_header(void *header, uint32_t type, uint32_t flags, uint64_t key, uint64_t cursor, uint32_t epoch,
                     uint32_t body_length);

/* Returns a verdict. An accepted header may be read as a cm_header. */
uint32_t cm_check_header(const void *packet, uint32_t length, uint32_t type);

/* Writes the header of the task's result or refusal, and returns its verdict. `result` may equal `task`. */
uint32_t cm_execute_header(const void *task, uint32_t task_length, void *result, uint32_t result_body_length);

/* Executes `count` adjacent headers, whose bodies are elsewhere. Returns how many it refused. */
uint32_t cm_execute_headers(const cm_header *tasks, const uint32_t *task_lengths, cm_header *results,
                            const uint32_t *result_body_lengths, uint32_t count);

#ifdef __cplusplus
}
#endif

#endif
