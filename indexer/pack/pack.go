// Package pack encodes the indexer's records as varints and length-prefixed
// strings, which is several times smaller and faster than gob or JSON.
package pack

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged reports bytes that no Writer wrote.
var ErrDamaged = errors.New("damaged record")

// Writer appends values to itself. The zero value is ready.
type Writer []byte

// Int appends a number that is not negative.
func (w *Writer) Int(n int) { *w = binary.AppendUvarint(*w, uint64(n)) }

// Signed appends any number.
func (w *Writer) Signed(n int64) { *w = binary.AppendVarint(*w, n) }

// Hash appends eight bytes.
func (w *Writer) Hash(n uint64) { *w = binary.LittleEndian.AppendUint64(*w, n) }

// Byte appends one byte.
func (w *Writer) Byte(b byte) { *w = append(*w, b) }

// Bool appends a flag.
func (w *Writer) Bool(b bool) {
	if b {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Text appends a string.
func (w *Writer) Text(s string) {
	w.Int(len(s))
	*w = append(*w, s...)
}

// Bytes appends a byte string.
func (w *Writer) Bytes(b []byte) {
	w.Int(len(b))
	*w = append(*w, b...)
}

// Reader reads what a Writer wrote. After a failure it returns zeros, and Err says so.
type Reader struct {
	rest   []byte
	failed bool
	text   string // a copy of the whole record, or empty
}

// NewReader reads from b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// NewTextReader reads from b with one allocation for all its strings, so any of
// them keeps the whole record alive.
func NewTextReader(b []byte) *Reader { return &Reader{rest: b, text: string(b)} }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Rest returns the bytes that are left.
func (r *Reader) Rest() []byte { return r.rest }

// Err returns ErrDamaged if a read failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrDamaged
	}
	return nil
}

func (r *Reader) fail() { r.rest, r.failed = nil, true }

// Int reads what Writer.Int wrote.
func (r *Reader) Int() int {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		n := r.rest[0]
		r.rest = r.rest[1:]
		return int(n)
	}
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || int(n) < 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

// Count reads the length of a list whose items take at least a byte each, so
// that a damaged length cannot cause a huge allocation.
func (r *Reader) Count() int {
	n := r.Int()
	if n > len(r.rest) {
		r.fail()
		return 0
	}
	return n
}

// Signed reads what Writer.Signed wrote.
func (r *Reader) Signed() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Hash reads what Writer.Hash wrote.
func (r *Reader) Hash() uint64 {
	if len(r.rest) < 8 {
		r.fail()
		return 0
	}
	n := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return n
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.rest) == 0 {
		r.fail()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Bytes reads a byte string, which shares the Reader's memory.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string {
	b := r.Bytes()
	if r.text == "" {
		return string(b)
	}
	end := len(r.text) - len(r.rest)
	return r.text[end-len(b) : end]
}
