/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the server name (SNI) of a TLS ClientHello, which may span several records. */
#pragma once

#include <stdbool.h>
#include <linux/types.h>

#include "reader_state.h"

#define TLS_FIRST_RECORD_TYPE 20
#define TLS_HANDSHAKE 22
#define TLS_LAST_RECORD_TYPE 24
#define TLS_RECORD_HEADER_BYTES 5
#define TLS_CLIENT_HELLO 1
#define TLS_VERSION_AND_RANDOM_BYTES 34
#define TLS_SERVER_NAME 0

/*
 * Acts on a complete length or type field. Each length must exactly fill the structure around it,
 * or a server could find a name that we did not.
 */
static __always_inline int take_hello_number(struct reader *r, __u32 number)
{
	struct message *hello = &r->message;

	switch (r->state) {
	case IN_HELLO_LENGTH:
		hello->hello_left = number;
		r->skip = TLS_VERSION_AND_RANDOM_BYTES;
		return enter(r, IN_SESSION_LENGTH, 1);
	case IN_SESSION_LENGTH:
		r->skip = number;
		return enter(r, IN_CIPHERS_LENGTH, 2);
	case IN_CIPHERS_LENGTH:
		r->skip = number;
		return enter(r, IN_COMPRESSION_LENGTH, 1);
	case IN_COMPRESSION_LENGTH:
		r->skip = number;
		return enter(r, IN_EXTENSIONS_LENGTH, 2);
	case IN_EXTENSIONS_LENGTH:
		enter(r, IN_EXTENSION_TYPE, 2);
		return number == hello->hello_left ? READ_NONE : READ_UNREADABLE;
	case IN_EXTENSION_TYPE:
		if (number != TLS_SERVER_NAME)
			return enter(r, IN_EXTENSION_LENGTH, 2);
		return hello->named ? READ_UNREADABLE : enter(r, IN_SNI_LENGTH, 2);
	case IN_EXTENSION_LENGTH:
		r->skip = number;
		return enter(r, IN_EXTENSION_TYPE, 2);
	case IN_SNI_LENGTH:
		hello->sni_length = number;
		return enter(r, IN_SNI_LIST_LENGTH, 2);
	case IN_SNI_LIST_LENGTH:
		enter(r, IN_SNI_ENTRY, 3);
		return number + 2 == hello->sni_length ? READ_NONE : READ_UNREADABLE;
	default:
		/* The entry's type, which must be 0, is read as the top byte of its length. */
		r->name_length = 0;
		enter(r, IN_SNI_NAME, number);
		return number && number + 5 == hello->sni_length ? READ_NONE : READ_UNREADABLE;
	}
}

static __always_inline int read_client_hello(struct reader *r, __u8 byte)
{
	if (r->skip) {
		r->skip--;
		return READ_NONE;
	}
	r->count--;
	if (r->state != IN_SNI_NAME) {
		r->word = r->word << 8 | byte;
		return r->count ? READ_NONE : take_hello_number(r, r->word);
	}
	if (!add_to_host(r, byte))
		return READ_UNREADABLE;
	if (r->count)
		return READ_NONE;
	enter(r, IN_EXTENSION_TYPE, 2);
	return end_host(r);
}

/* Some servers skip other records before the ClientHello, and most ignore a record's version. */
static __always_inline int read_record_header(struct reader *r, __u8 byte)
{
	struct message *hello = &r->message;

	if (!hello->record_header_read) {
		if (r->state != BEFORE_HELLO && byte != TLS_HANDSHAKE)
			return READ_UNREADABLE;
		if (!is_between(byte, TLS_FIRST_RECORD_TYPE, TLS_LAST_RECORD_TYPE))
			return other_protocol(r);
		hello->record_type = byte;
	}
	hello->record_length = hello->record_length << 8 | byte;
	if (++hello->record_header_read == TLS_RECORD_HEADER_BYTES) {
		hello->record_left = hello->record_length;
		hello->record_header_read = 0;
	}
	return READ_NONE;
}

__noinline int read_tls(struct reader *r, __u32 byte)
{
	struct message *hello;
	int result;

	if (!r)
		return READ_UNREADABLE;
	hello = &r->message;
	if (!hello->record_left)
		return read_record_header(r, byte);
	hello->record_left--;
	if (hello->record_type != TLS_HANDSHAKE)
		return READ_NONE;
	if (r->state == BEFORE_HELLO)
		return byte == TLS_CLIENT_HELLO ? enter(r, IN_HELLO_LENGTH, 3) : other_protocol(r);

	/* This wraps round until the ClientHello's length has been read. */
	hello->hello_left--;
	result = read_client_hello(r, byte);
	if (hello->hello_left || result > READ_NAME)
		return result;
	if (!hello->named)
		return READ_NO_NAME;
	if (r->state != IN_EXTENSION_TYPE || r->count != 2 || r->skip)
		return READ_UNREADABLE;
	r->state = AT_END;
	return result;
}
