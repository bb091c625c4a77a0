/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state that the TLS and HTTP readers share, and the host name that they collect. */
#pragma once

#include <stdbool.h>
#include <linux/types.h>

/* The tests also compile the reader as an ordinary C program. */
#ifdef __bpf__
#include "../../../include/kernel.h"
#else
#define __noinline static
#endif

#define MAX_HOST_BYTES 254 /* with a final dot */

enum read_result {
	READ_NONE,
	READ_NAME, /* a server name is complete, in the reader's `name` */
	READ_NO_NAME,
	READ_UNREADABLE,
};

/* The order matters: read_stream_byte() tells the protocol by comparing states. */
enum reading {
	AT_START,
	AT_NEXT_REQUEST,
	AT_END, /* nothing further can be read */
	IN_SSL2_HELLO,

	IN_METHOD,
	BEFORE_TARGET,
	IN_SCHEME,
	BEFORE_AUTHORITY,
	IN_AUTHORITY,
	IN_REQUEST_LINE,

	AT_FIELD,
	IN_FIELD_NAME,
	IN_FIELD_VALUE,
	IN_CHUNK_SIZE,
	IN_CHUNK_EXTENSION,
	AFTER_CHUNK,

	BEFORE_HELLO,
	IN_HELLO_LENGTH,
	IN_SESSION_LENGTH,
	IN_CIPHERS_LENGTH,
	IN_COMPRESSION_LENGTH,
	IN_EXTENSIONS_LENGTH,
	IN_EXTENSION_TYPE,
	IN_EXTENSION_LENGTH,
	IN_SNI_LENGTH,
	IN_SNI_LIST_LENGTH,
	IN_SNI_ENTRY,
	IN_SNI_NAME,
};

/* The state of one HTTP request or ClientHello. */
struct message {
	__u64 body_length;
	__u32 hello_left;
	__u16 record_left;
	__u16 record_length;
	__u16 sni_length;
	__u16 usual_port;
	__u8 record_type;
	__u8 record_header_read;
	__u8 named;
	__u8 odd_method; /* not all capitals */
	__u8 web_target; /* a path, or an http or https URL */
	__u8 has_authority;
	__u8 has_version;
	__u8 malformed;
	__u8 framing; /* the field that says where the body ends */
};

struct reader {
	struct message message;
	__u64 skip; /* bytes to pass over */
	__u64 word; /* the last eight bytes, or the number so far */
	__u32 count;
	__u16 port; /* the one that a proxy was asked for */
	__u8 state;
	__u8 field;
	__u8 part;
	__u8 after_return;
	__u8 name_length;
	__u8 name[256];
};

static __always_inline bool is_between(__u8 byte, __u8 first, __u8 last)
{
	return (__u8)(byte - first) <= last - first;
}

static __always_inline __u8 lower_case(__u8 byte)
{
	return is_between(byte, 'A', 'Z') ? byte + 'a' - 'A' : byte;
}

static __always_inline bool is_blank(__u8 byte)
{
	return byte == ' ' || (byte != '\n' && is_between(byte, '\t', '\r'));
}

static __always_inline bool is_visible(__u8 byte)
{
	return is_between(byte, '!', '~');
}

static __always_inline int enter(struct reader *r, enum reading state, __u32 count)
{
	r->state = state;
	r->word = 0;
	r->count = count;
	return READ_NONE;
}

static __always_inline int other_protocol(struct reader *r)
{
	return enter(r, AT_END, 0);
}

/*
 * Accepts only the bytes of a host name. A server might end the name at any other byte, such as
 * NUL, while we matched a listed suffix after it.
 */
static __always_inline bool add_to_host(struct reader *r, __u8 byte)
{
	__u8 length = r->name_length;

	byte = lower_case(byte);
	if (length >= MAX_HOST_BYTES ||
	    !(is_between(byte, 'a', 'z') || is_between(byte, '0', '9') || byte == '-' ||
	      byte == '_' || byte == '.'))
		return false;
	r->name[length] = byte;
	r->name_length = length + 1;
	return true;
}

static __always_inline int end_host(struct reader *r)
{
	__u8 last = r->name_length - 1;

	if (r->name_length && r->name[last] == '.')
		r->name_length = last;
	r->message.named = true;
	return r->name_length ? READ_NAME : READ_NO_NAME;
}
