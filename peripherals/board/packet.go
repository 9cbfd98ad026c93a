package board

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxPacket = 64 << 10

var (
	errRejected = errors.New("the server keeps rejecting the request as damaged")
	errChecksum = errors.New("the server's replies keep failing their checksum")
	errEncoding = errors.New("the server sent a malformed packet")
	errTooLong  = errors.New("the server sent over 64 KiB without ending a packet")
)

// frame wraps a request, which must hold nothing that needs an escape.
func frame(request string) string { return "$" + request + "#" + checksum([]byte(request)) }

func checksum(data []byte) string {
	var sum byte
	for _, b := range data {
		sum += b
	}
	return fmt.Sprintf("%02x", sum)
}

// readPacket decodes the next packet, passing over acknowledgements and noise.
// A request for a resend gives errRejected.
func readPacket(in io.ByteReader) (string, error) {
	var raw []byte // from the opening $, or the % of a notification
	for range maxPacket {
		b, err := in.ReadByte()
		switch {
		case err != nil:
			return "", err
		case len(raw) == 0 && b == '-':
			return "", errRejected
		case len(raw) > 0 || b == '$' || b == '%':
			raw = append(raw, b)
		}
		end := len(raw) - 3
		switch {
		case end < 1 || raw[end] != '#':
		case raw[0] == '%':
			raw = nil
		case !strings.EqualFold(string(raw[end+1:]), checksum(raw[1:end])):
			return "", errChecksum
		default:
			return decode(raw[1:end])
		}
	}
	return "", errTooLong
}

// decode expands runs first and escapes second, as GDB does, so a run repeats
// the byte as it was sent.
func decode(raw []byte) (string, error) {
	var flat []byte
	for i := 0; i < len(raw); i++ {
		if raw[i] != '*' {
			flat = append(flat, raw[i])
		} else if i++; i < len(raw) && raw[i] >= ' ' && len(flat) > 0 {
			flat = append(flat, bytes.Repeat(flat[len(flat)-1:], int(raw[i])-29)...)
		} else {
			return "", errEncoding
		}
		if len(flat) > maxPacket {
			return "", errTooLong
		}
	}
	var out []byte
	for i := 0; i < len(flat); i++ {
		if flat[i] != '}' {
			out = append(out, flat[i])
		} else if i++; i < len(flat) {
			out = append(out, flat[i]^0x20)
		} else {
			return "", errEncoding
		}
	}
	return string(out), nil
}

// unsolicited reports whether a packet is a stop reply or console output.
func unsolicited(p string) bool {
	return p == "O" || len(p) >= 3 && strings.ContainsAny(p[:1], "STWXO") && strings.Trim(p[1:3], "0123456789abcdefABCDEF") == ""
}

// refused tells an error, Enn or E.text, from data, whose length is even.
func refused(p string) bool {
	return len(p) == 3 && p[0] == 'E' || strings.HasPrefix(p, "E.")
}
