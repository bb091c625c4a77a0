/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the host of each HTTP/1 request: the request target's authority and the Host header. It
 * follows Content-Length and chunked bodies, to find where the next request starts.
 */
#pragma once

#include <stdbool.h>
#include <linux/types.h>

#include "reader_state.h"

#define MAX_METHOD_BYTES 256
#define MAX_LENGTH_DIGITS 15 /* in either base, this fits 64 bits */

/* Text as the reader's `word` holds it: one byte after another, the last lowest. */
#define WORD_CONNECT 0x434f4e4e454354ULL
#define WORD_CHUNKED 0x6368756e6b6564ULL
#define WORD_HTTP 0x68747470ULL
#define WORD_HTTPS 0x6874747073ULL
#define WORD_VERSION 0x20687474702fULL /* " http/" */

enum field {
	FIELD_OTHER,
	FIELD_HOST,
	FIELD_LENGTH,
	FIELD_ENCODING,
};

/* Of a header's value, or of an authority. */
enum part {
	PART_BEFORE,
	PART_WITHIN,
	PART_PORT,
	PART_AFTER,
};

static const char field_names[4][32] = {
	[FIELD_HOST] = "host:",
	[FIELD_LENGTH] = "content-length:",
	[FIELD_ENCODING] = "transfer-encoding:",
};

/* NAME[:PORT], with the port left in `word`. */
static __always_inline bool add_to_authority(struct reader *r, __u8 byte)
{
	if (r->part == PART_PORT) {
		r->word = r->word * 10 + byte - '0';
		return is_between(byte, '0', '9') && r->word <= 0xffff;
	}
	r->part = byte == ':' ? PART_PORT : PART_WITHIN;
	return byte == ':' || add_to_host(r, byte);
}

static __always_inline int begin_authority(struct reader *r, __u16 usual_port)
{
	r->message.has_authority = true;
	r->message.usual_port = usual_port;
	r->name_length = 0;
	r->part = PART_BEFORE;
	return enter(r, BEFORE_AUTHORITY, 0);
}

/* A line with no version is HTTP/0.9, which has no Host. */
static __always_inline int end_request_line(struct reader *r)
{
	struct message *request = &r->message;

	if (!request->has_version)
		return request->web_target && !request->odd_method ? READ_NO_NAME
								   : other_protocol(r);
	if (request->malformed)
		return READ_UNREADABLE;
	enter(r, AT_FIELD, 0);
	return request->has_authority ? end_host(r) : READ_NONE;
}

static __always_inline int read_method(struct reader *r, __u8 byte)
{
	if (is_blank(byte))
		return r->word == WORD_CONNECT ? begin_authority(r, 443)
					       : enter(r, BEFORE_TARGET, 0);
	if (!is_visible(byte) || ++r->count > MAX_METHOD_BYTES)
		return other_protocol(r);
	r->word = r->word << 8 | byte;
	r->message.odd_method |= !is_between(byte, 'A', 'Z');
	return READ_NONE;
}

static __always_inline int read_scheme(struct reader *r, __u8 byte)
{
	r->state = IN_SCHEME;
	if (byte != ':') {
		r->word = r->word << 8 | lower_case(byte);
		return READ_NONE;
	}
	r->message.web_target = r->word == WORD_HTTP || r->word == WORD_HTTPS;
	return begin_authority(r, r->word == WORD_HTTPS ? 443 : 80);
}

/* The line may yet turn out not to be HTTP, so a fault in it counts only at its end. */
__noinline int read_request_line(struct reader *r, __u32 byte)
{
	bool ends_part = !is_visible(byte) || byte == '/' || byte == '?' || byte == '#';
	struct message *request;

	if (!r)
		return READ_UNREADABLE;
	request = &r->message;
	switch (r->state) {
	case IN_METHOD:
		return read_method(r, byte);
	case BEFORE_TARGET:
		if (is_blank(byte))
			return READ_NONE;
		request->web_target = byte == '/';
		/* fall through */
	case IN_SCHEME:
		if (!ends_part)
			return read_scheme(r, byte);
		enter(r, IN_REQUEST_LINE, 0);
		break;
	case BEFORE_AUTHORITY:
		if (byte == '/')
			return READ_NONE;
		r->state = IN_AUTHORITY;
		/* fall through */
	case IN_AUTHORITY:
		if (!ends_part && add_to_authority(r, byte))
			return READ_NONE;
		request->malformed |= !ends_part || (byte != '/' && byte != '?' && byte != ' ');
		r->port = r->word ?: request->usual_port;
		enter(r, IN_REQUEST_LINE, 0);
	}
	r->word = r->word << 8 | (is_blank(byte) ? ' ' : lower_case(byte));
	request->has_version |= (r->word & 0xffffffffffff) == WORD_VERSION;
	return byte == '\n' ? end_request_line(r) : READ_NONE;
}

static __always_inline int end_fields(struct reader *r)
{
	struct message *request = &r->message;

	if (!request->named)
		return READ_NO_NAME;
	r->skip = request->body_length;
	return enter(r, request->framing == FIELD_ENCODING ? IN_CHUNK_SIZE : AT_NEXT_REQUEST, 0);
}

static __always_inline int read_field_name(struct reader *r, __u8 byte)
{
	if (!is_visible(byte))
		return READ_UNREADABLE;
	byte = lower_case(byte);
	if (r->state == AT_FIELD)
		r->field = byte == 'h'	 ? FIELD_HOST
			   : byte == 'c' ? FIELD_LENGTH
			   : byte == 't' ? FIELD_ENCODING
					 : FIELD_OTHER;
	r->state = IN_FIELD_NAME;
	if (field_names[r->field & 3][r->count++ & 31] != byte)
		r->field = FIELD_OTHER;
	if (byte != ':')
		return READ_NONE;
	r->part = PART_BEFORE;
	r->name_length = 0;
	return enter(r, IN_FIELD_VALUE, 0);
}

static __always_inline int end_field(struct reader *r)
{
	struct message *request = &r->message;
	__u64 value = r->word;
	__u32 length = r->count;

	enter(r, AT_FIELD, 0);
	if (r->field == FIELD_OTHER)
		return READ_NONE;
	if (r->field == FIELD_HOST)
		return end_host(r);
	if (request->framing || !length || (r->field == FIELD_ENCODING && value != WORD_CHUNKED))
		return READ_UNREADABLE;
	request->framing = r->field;
	request->body_length = r->field == FIELD_LENGTH ? value : 0;
	return READ_NONE;
}

static __always_inline int read_field_value(struct reader *r, __u8 byte)
{
	if (r->field == FIELD_OTHER)
		return READ_NONE;
	if (byte == ' ' || byte == '\t') {
		if (r->part != PART_BEFORE)
			r->part = PART_AFTER;
		return READ_NONE;
	}
	if (r->part == PART_AFTER || !is_visible(byte))
		return READ_UNREADABLE;
	if (r->field == FIELD_HOST)
		return add_to_authority(r, byte) ? READ_NONE : READ_UNREADABLE;
	r->part = PART_WITHIN;
	if (++r->count > MAX_LENGTH_DIGITS)
		return READ_UNREADABLE;
	if (r->field == FIELD_ENCODING) {
		r->word = r->word << 8 | lower_case(byte);
		return READ_NONE;
	}
	r->word = r->word * 10 + byte - '0';
	return is_between(byte, '0', '9') ? READ_NONE : READ_UNREADABLE;
}

static __always_inline int read_chunk_line(struct reader *r, __u8 byte)
{
	__u8 digit = is_between(byte, '0', '9') ? byte - '0' : lower_case(byte) - 'a' + 10;

	if (byte == '\n' && r->count) {
		/* After the last chunk come fields again, and no body. */
		r->skip = r->word;
		if (!r->skip)
			r->message.framing = FIELD_LENGTH;
		return enter(r, r->skip ? AFTER_CHUNK : AT_FIELD, 0);
	}
	if (r->state == IN_CHUNK_EXTENSION || byte == ';') {
		r->state = IN_CHUNK_EXTENSION;
		return is_visible(byte) ? READ_NONE : READ_UNREADABLE;
	}
	if (!(is_between(byte, '0', '9') || is_between(lower_case(byte), 'a', 'f')) ||
	    ++r->count > MAX_LENGTH_DIGITS)
		return READ_UNREADABLE;
	r->word = r->word << 4 | digit;
	return READ_NONE;
}

/* All of a request after its first line, less the carriage returns. */
__noinline int read_request(struct reader *r, __u32 byte)
{
	if (!r)
		return READ_UNREADABLE;
	switch (r->state) {
	case AT_FIELD:
		return byte == '\n' ? end_fields(r) : read_field_name(r, byte);
	case IN_FIELD_NAME:
		return read_field_name(r, byte);
	case IN_FIELD_VALUE:
		return byte == '\n' ? end_field(r) : read_field_value(r, byte);
	case AFTER_CHUNK:
		return byte == '\n' ? enter(r, IN_CHUNK_SIZE, 0) : READ_UNREADABLE;
	default:
		return read_chunk_line(r, byte);
	}
}
