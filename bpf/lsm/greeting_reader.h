/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the names that a client's byte stream asks for: the server name in a TLS hello, and the
 * host of each HTTP/1 request. It takes one byte at a time, so how the stream is cut into writes,
 * packets or records makes no difference.
 *
 * It takes for TLS or HTTP whatever a lenient server would. From then on it is strict, and gives up
 * on anything that two servers could read differently. Plain C, so that tests can run it natively.
 */
#pragma once

#define MAX_HOST_BYTES 254 /* with a final dot */
#define MAX_METHOD_BYTES 256
#define MAX_LENGTH_DIGITS 15 /* in either base, this fits 64 bits */

#define TLS_FIRST_RECORD_TYPE 20
#define TLS_HANDSHAKE 22
#define TLS_LAST_RECORD_TYPE 24
#define TLS_RECORD_HEADER_BYTES 5
#define TLS_CLIENT_HELLO 1
#define TLS_VERSION_AND_RANDOM_BYTES 34
#define TLS_SERVER_NAME 0
#define SSL2_HELLO_FOR_TLS 0x0103

/* Text as `word` holds it. */
#define WORD_CONNECT 0x434f4e4e454354ULL
#define WORD_CHUNKED 0x6368756e6b6564ULL
#define WORD_HTTP 0x68747470ULL
#define WORD_HTTPS 0x6874747073ULL
#define WORD_VERSION 0x20687474702fULL /* " http/" */

enum sign {
	SIGN_NONE,
	SIGN_NAME, /* it is in `name` */
	SIGN_NO_NAME,
	SIGN_UNREADABLE,
};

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

/* What is known of one request or hello. */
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
	__u64 skip; /* bytes that mean nothing to it */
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

static const char field_names[4][32] = {
	[FIELD_HOST] = "host:",
	[FIELD_LENGTH] = "content-length:",
	[FIELD_ENCODING] = "transfer-encoding:",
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
	return SIGN_NONE;
}

static __always_inline int other_protocol(struct reader *r)
{
	return enter(r, AT_END, 0);
}

/* Any other byte could end the name early for the server, and leave us a listed suffix. */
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
	return r->name_length ? SIGN_NAME : SIGN_NO_NAME;
}

/* Each length must fill the one around it, or a server could find a name that we did not. */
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
		return number == hello->hello_left ? SIGN_NONE : SIGN_UNREADABLE;
	case IN_EXTENSION_TYPE:
		if (number != TLS_SERVER_NAME)
			return enter(r, IN_EXTENSION_LENGTH, 2);
		return hello->named ? SIGN_UNREADABLE : enter(r, IN_SNI_LENGTH, 2);
	case IN_EXTENSION_LENGTH:
		r->skip = number;
		return enter(r, IN_EXTENSION_TYPE, 2);
	case IN_SNI_LENGTH:
		hello->sni_length = number;
		return enter(r, IN_SNI_LIST_LENGTH, 2);
	case IN_SNI_LIST_LENGTH:
		enter(r, IN_SNI_ENTRY, 3);
		return number + 2 == hello->sni_length ? SIGN_NONE : SIGN_UNREADABLE;
	default:
		/* The entry's type, which must be 0, is read as the top byte of its length. */
		r->name_length = 0;
		enter(r, IN_SNI_NAME, number);
		return number && number + 5 == hello->sni_length ? SIGN_NONE : SIGN_UNREADABLE;
	}
}

static __always_inline int read_hello(struct reader *r, __u8 byte)
{
	if (r->skip) {
		r->skip--;
		return SIGN_NONE;
	}
	r->count--;
	if (r->state != IN_SNI_NAME) {
		r->word = r->word << 8 | byte;
		return r->count ? SIGN_NONE : take_hello_number(r, r->word);
	}
	if (!add_to_host(r, byte))
		return SIGN_UNREADABLE;
	if (r->count)
		return SIGN_NONE;
	enter(r, IN_EXTENSION_TYPE, 2);
	return end_host(r);
}

/* Some servers pass over other records before the hello, and most ignore a record's version. */
static __always_inline int read_record_header(struct reader *r, __u8 byte)
{
	struct message *hello = &r->message;

	if (!hello->record_header_read) {
		if (r->state != BEFORE_HELLO && byte != TLS_HANDSHAKE)
			return SIGN_UNREADABLE;
		if (!is_between(byte, TLS_FIRST_RECORD_TYPE, TLS_LAST_RECORD_TYPE))
			return other_protocol(r);
		hello->record_type = byte;
	}
	hello->record_length = hello->record_length << 8 | byte;
	if (++hello->record_header_read == TLS_RECORD_HEADER_BYTES) {
		hello->record_left = hello->record_length;
		hello->record_header_read = 0;
	}
	return SIGN_NONE;
}

__noinline int read_tls(struct reader *r, __u32 byte)
{
	struct message *hello;
	int sign;

	if (!r)
		return SIGN_UNREADABLE;
	hello = &r->message;
	if (!hello->record_left)
		return read_record_header(r, byte);
	hello->record_left--;
	if (hello->record_type != TLS_HANDSHAKE)
		return SIGN_NONE;
	if (r->state == BEFORE_HELLO)
		return byte == TLS_CLIENT_HELLO ? enter(r, IN_HELLO_LENGTH, 3) : other_protocol(r);

	/* Until its length is known, this wraps round. */
	hello->hello_left--;
	sign = read_hello(r, byte);
	if (hello->hello_left || sign > SIGN_NAME)
		return sign;
	if (!hello->named)
		return SIGN_NO_NAME;
	if (r->state != IN_EXTENSION_TYPE || r->count != 2 || r->skip)
		return SIGN_UNREADABLE;
	r->state = AT_END;
	return sign;
}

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
		return request->web_target && !request->odd_method ? SIGN_NO_NAME
								   : other_protocol(r);
	if (request->malformed)
		return SIGN_UNREADABLE;
	enter(r, AT_FIELD, 0);
	return request->has_authority ? end_host(r) : SIGN_NONE;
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
	return SIGN_NONE;
}

static __always_inline int read_scheme(struct reader *r, __u8 byte)
{
	r->state = IN_SCHEME;
	if (byte != ':') {
		r->word = r->word << 8 | lower_case(byte);
		return SIGN_NONE;
	}
	r->message.web_target = r->word == WORD_HTTP || r->word == WORD_HTTPS;
	return begin_authority(r, r->word == WORD_HTTPS ? 443 : 80);
}

/* Until the line ends it may be another protocol's, so its faults are only noted. */
__noinline int read_request_line(struct reader *r, __u32 byte)
{
	bool ends_part = !is_visible(byte) || byte == '/' || byte == '?' || byte == '#';
	struct message *request;

	if (!r)
		return SIGN_UNREADABLE;
	request = &r->message;
	switch (r->state) {
	case IN_METHOD:
		return read_method(r, byte);
	case BEFORE_TARGET:
		if (is_blank(byte))
			return SIGN_NONE;
		request->web_target = byte == '/';
		/* fall through */
	case IN_SCHEME:
		if (!ends_part)
			return read_scheme(r, byte);
		enter(r, IN_REQUEST_LINE, 0);
		break;
	case BEFORE_AUTHORITY:
		if (byte == '/')
			return SIGN_NONE;
		r->state = IN_AUTHORITY;
		/* fall through */
	case IN_AUTHORITY:
		if (!ends_part && add_to_authority(r, byte))
			return SIGN_NONE;
		request->malformed |= !ends_part || (byte != '/' && byte != '?' && byte != ' ');
		r->port = r->word ?: request->usual_port;
		enter(r, IN_REQUEST_LINE, 0);
	}
	r->word = r->word << 8 | (is_blank(byte) ? ' ' : lower_case(byte));
	request->has_version |= (r->word & 0xffffffffffff) == WORD_VERSION;
	return byte == '\n' ? end_request_line(r) : SIGN_NONE;
}

static __always_inline int end_fields(struct reader *r)
{
	struct message *request = &r->message;

	if (!request->named)
		return SIGN_NO_NAME;
	r->skip = request->body_length;
	return enter(r, request->framing == FIELD_ENCODING ? IN_CHUNK_SIZE : AT_NEXT_REQUEST, 0);
}

static __always_inline int read_field_name(struct reader *r, __u8 byte)
{
	if (!is_visible(byte))
		return SIGN_UNREADABLE;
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
		return SIGN_NONE;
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
		return SIGN_NONE;
	if (r->field == FIELD_HOST)
		return end_host(r);
	if (request->framing || !length || (r->field == FIELD_ENCODING && value != WORD_CHUNKED))
		return SIGN_UNREADABLE;
	request->framing = r->field;
	request->body_length = r->field == FIELD_LENGTH ? value : 0;
	return SIGN_NONE;
}

static __always_inline int read_field_value(struct reader *r, __u8 byte)
{
	if (r->field == FIELD_OTHER)
		return SIGN_NONE;
	if (byte == ' ' || byte == '\t') {
		if (r->part != PART_BEFORE)
			r->part = PART_AFTER;
		return SIGN_NONE;
	}
	if (r->part == PART_AFTER || !is_visible(byte))
		return SIGN_UNREADABLE;
	if (r->field == FIELD_HOST)
		return add_to_authority(r, byte) ? SIGN_NONE : SIGN_UNREADABLE;
	r->part = PART_WITHIN;
	if (++r->count > MAX_LENGTH_DIGITS)
		return SIGN_UNREADABLE;
	if (r->field == FIELD_ENCODING) {
		r->word = r->word << 8 | lower_case(byte);
		return SIGN_NONE;
	}
	r->word = r->word * 10 + byte - '0';
	return is_between(byte, '0', '9') ? SIGN_NONE : SIGN_UNREADABLE;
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
		return is_visible(byte) ? SIGN_NONE : SIGN_UNREADABLE;
	}
	if (!(is_between(byte, '0', '9') || is_between(lower_case(byte), 'a', 'f')) ||
	    ++r->count > MAX_LENGTH_DIGITS)
		return SIGN_UNREADABLE;
	r->word = r->word << 4 | digit;
	return SIGN_NONE;
}

/* All of a request after its first line, less the carriage returns. */
__noinline int read_request(struct reader *r, __u32 byte)
{
	if (!r)
		return SIGN_UNREADABLE;
	switch (r->state) {
	case AT_FIELD:
		return byte == '\n' ? end_fields(r) : read_field_name(r, byte);
	case IN_FIELD_NAME:
		return read_field_name(r, byte);
	case IN_FIELD_VALUE:
		return byte == '\n' ? end_field(r) : read_field_value(r, byte);
	case AFTER_CHUNK:
		return byte == '\n' ? enter(r, IN_CHUNK_SIZE, 0) : SIGN_UNREADABLE;
	default:
		return read_chunk_line(r, byte);
	}
}

/* After a request may come another, or a tunnel's or a WebSocket's bytes. */
static __always_inline void choose_protocol(struct reader *r, __u8 byte)
{
	__builtin_memset(&r->message, 0, sizeof(r->message));
	if (is_between(byte, TLS_FIRST_RECORD_TYPE, TLS_LAST_RECORD_TYPE))
		enter(r, BEFORE_HELLO, 0);
	else
		enter(r, byte & 0x80 && r->state == AT_START ? IN_SSL2_HELLO : IN_METHOD, 0);
}

/* After any sign but SIGN_NONE and SIGN_NAME, or at AT_END, it must be given no more. */
__noinline int read_greeting(struct reader *r, __u32 byte)
{
	bool bare_return;

	if (!r)
		return SIGN_UNREADABLE;
	if (r->state >= BEFORE_HELLO)
		return read_tls(r, byte);
	if (r->skip) {
		r->skip--;
		return SIGN_NONE;
	}
	if (r->state <= AT_NEXT_REQUEST) {
		if (byte == '\n' || is_blank(byte))
			return SIGN_NONE;
		choose_protocol(r, byte);
		if (r->state == BEFORE_HELLO)
			return read_tls(r, byte);
	}
	/* This old form of hello has no room for a name. */
	if (r->state == IN_SSL2_HELLO) {
		r->word = r->word << 8 | byte;
		if (++r->count < 4)
			return SIGN_NONE;
		return (r->word & 0xffff) == SSL2_HELLO_FOR_TLS ? SIGN_NO_NAME : other_protocol(r);
	}

	/* Some servers end a line at a carriage return alone. */
	bare_return = r->after_return && byte != '\n';
	r->after_return = byte == '\r';
	if (r->state <= IN_REQUEST_LINE) {
		r->message.malformed |= bare_return;
		return read_request_line(r, byte);
	}
	if (bare_return)
		return SIGN_UNREADABLE;
	return byte == '\r' ? SIGN_NONE : read_request(r, byte);
}

/* Passes over up to `most` bytes that it need not see, and says how many. */
static __always_inline __u32 skip_greeting(struct reader *r, __u32 most)
{
	struct message *hello = &r->message;
	__u32 count = r->skip < most ? r->skip : most;

	if (count && r->state >= BEFORE_HELLO) {
		if (count > hello->record_left)
			count = hello->record_left;
		/* The hello's last byte has to be read, since it may give a sign. */
		if (count >= hello->hello_left)
			count = hello->hello_left - 1;
		hello->record_left -= count;
		hello->hello_left -= count;
	}
	r->skip -= count;
	return count;
}
