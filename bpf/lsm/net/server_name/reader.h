/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the server names in a client's byte stream: the SNI of a TLS ClientHello, and the host of
 * each HTTP/1 request. It takes one byte at a time, so how the stream is cut into writes, packets
 * or records makes no difference.
 *
 * It takes for TLS or HTTP whatever a lenient server would. From then on it is strict, and gives up
 * on anything that two servers could parse differently. Other protocols pass unchecked.
 */
#pragma once

#include <stdbool.h>
#include <linux/types.h>

#include "http_host.h"
#include "reader_state.h"
#include "tls_client_hello.h"

#define SSL2_HELLO_FOR_TLS 0x0103

/* After a request may come another, or a tunnel's or a WebSocket's bytes. */
static __always_inline void choose_protocol(struct reader *r, __u8 byte)
{
	__builtin_memset(&r->message, 0, sizeof(r->message));
	if (is_between(byte, TLS_FIRST_RECORD_TYPE, TLS_LAST_RECORD_TYPE))
		enter(r, BEFORE_HELLO, 0);
	else
		enter(r, byte & 0x80 && r->state == AT_START ? IN_SSL2_HELLO : IN_METHOD, 0);
}

/* Returns an `enum read_result`. Stop calling it at AT_END, or after a result above READ_NAME. */
__noinline int read_stream_byte(struct reader *r, __u32 byte)
{
	bool bare_return;

	if (!r)
		return READ_UNREADABLE;
	if (r->state >= BEFORE_HELLO)
		return read_tls(r, byte);
	if (r->skip) {
		r->skip--;
		return READ_NONE;
	}
	if (r->state <= AT_NEXT_REQUEST) {
		if (byte == '\n' || is_blank(byte))
			return READ_NONE;
		choose_protocol(r, byte);
		if (r->state == BEFORE_HELLO)
			return read_tls(r, byte);
	}
	/* An SSLv2-compatible ClientHello has no extensions, and so no server name. */
	if (r->state == IN_SSL2_HELLO) {
		r->word = r->word << 8 | byte;
		if (++r->count < 4)
			return READ_NONE;
		return (r->word & 0xffff) == SSL2_HELLO_FOR_TLS ? READ_NO_NAME : other_protocol(r);
	}

	/* Some servers end a line at a carriage return alone. */
	bare_return = r->after_return && byte != '\n';
	r->after_return = byte == '\r';
	if (r->state <= IN_REQUEST_LINE) {
		r->message.malformed |= bare_return;
		return read_request_line(r, byte);
	}
	if (bare_return)
		return READ_UNREADABLE;
	return byte == '\r' ? READ_NONE : read_request(r, byte);
}

/* Skips up to `most` bytes that the reader need not see, such as a body. Returns how many. */
static __always_inline __u32 skip_stream_bytes(struct reader *r, __u32 most)
{
	struct message *hello = &r->message;
	__u32 count = r->skip < most ? r->skip : most;

	if (count && r->state >= BEFORE_HELLO) {
		if (count > hello->record_left)
			count = hello->record_left;
		/* The ClientHello's last byte must be read, since it may give a result. */
		if (count >= hello->hello_left)
			count = hello->hello_left - 1;
		hello->record_left -= count;
		hello->hello_left -= count;
	}
	r->skip -= count;
	return count;
}
