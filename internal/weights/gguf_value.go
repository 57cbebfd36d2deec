package weights

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// GGUF's value types.
const (
	valueUint8 = iota
	valueInt8
	valueUint16
	valueInt16
	valueUint32
	valueInt32
	valueFloat32
	valueBool
	valueString
	valueArray
	valueUint64
	valueInt64
	valueFloat64
)

var scalarBytes = map[uint32]uint64{
	valueUint8: 1, valueInt8: 1, valueBool: 1, valueUint16: 2, valueInt16: 2,
	valueUint32: 4, valueInt32: 4, valueFloat32: 4, valueUint64: 8, valueInt64: 8, valueFloat64: 8,
}

const maxArrayLength = 1 << 24

// errNeedMore means that the header goes on in the part of the file that has not been read.
var errNeedMore = errors.New("more of the header is needed")

// cursor reads a GGUF header. It keeps its first error, and reads zeros from then on.
type cursor struct {
	data     []byte
	offset   int
	fileSize int64
	err      error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) take(n uint64) []byte {
	switch {
	case c.err != nil:
	case n > uint64(c.fileSize)-uint64(c.offset):
		c.err = errCutHeader
	case n > uint64(maxGGUFHeader-c.offset):
		c.err = fmt.Errorf("its header is over the limit of %d MiB", maxGGUFHeader>>20)
	case n > uint64(len(c.data)-c.offset):
		c.err = errNeedMore
	default:
		c.offset += int(n)
		return c.data[c.offset-int(n) : c.offset]
	}
	return nil
}

func (c *cursor) uint32() uint32 {
	if b := c.take(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (c *cursor) uint64() uint64 {
	if b := c.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (c *cursor) string() string { return string(c.take(c.uint64())) }

// value reads a type and a value of that type.
func (c *cursor) value(key string) any {
	typ, count := c.uint32(), uint64(1)
	isArray := typ == valueArray
	if isArray {
		if typ, count = c.uint32(), c.uint64(); count > maxArrayLength {
			c.fail(corrupt("key %.80q claims %d values, and the limit is %d", key, count, maxArrayLength))
		}
	}
	if typ == valueString {
		if isArray {
			return c.strings(count)
		}
		return c.string()
	}
	size, known := scalarBytes[typ]
	if !known {
		c.fail(corrupt("key %.80q has the unknown value type %d", key, typ))
	}
	raw := c.take(count * size)
	switch {
	case c.err != nil:
		return nil
	case typ == valueBool && isArray:
		return decodeEach(raw, size, func(b []byte) bool { return b[0] != 0 })
	case typ == valueBool:
		return raw[0] != 0
	case (typ == valueFloat32 || typ == valueFloat64) && isArray:
		return decodeEach(raw, size, func(b []byte) float32 { return float32(decodeFloat(b)) })
	case typ == valueFloat32 || typ == valueFloat64:
		return decodeFloat(raw)
	case isArray:
		return decodeEach(raw, size, func(b []byte) int { return decodeInt(typ, b) })
	}
	return decodeInt(typ, raw)
}

// strings checks every length first, and then copies the whole array at once: vocabularies are long.
func (c *cursor) strings(count uint64) []string {
	start := c.offset
	for i := uint64(0); i < count && c.err == nil; i++ {
		c.take(c.uint64())
	}
	if c.err != nil {
		return nil
	}
	raw := c.data[start:c.offset]
	text, list, at := string(raw), make([]string, count), 0
	for i := range list {
		end := at + 8 + int(binary.LittleEndian.Uint64(raw[at:]))
		list[i], at = text[at+8:end], end
	}
	return list
}

func decodeEach[T any](raw []byte, size uint64, decode func([]byte) T) []T {
	list := make([]T, uint64(len(raw))/size)
	for i := range list {
		list[i], raw = decode(raw[:size]), raw[size:]
	}
	return list
}

func decodeFloat(b []byte) float64 {
	if len(b) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b))
}

func decodeInt(typ uint32, b []byte) int {
	switch typ {
	case valueUint8:
		return int(b[0])
	case valueInt8:
		return int(int8(b[0]))
	case valueUint16:
		return int(binary.LittleEndian.Uint16(b))
	case valueInt16:
		return int(int16(binary.LittleEndian.Uint16(b)))
	case valueUint32:
		return int(binary.LittleEndian.Uint32(b))
	case valueInt32:
		return int(int32(binary.LittleEndian.Uint32(b)))
	}
	return int(binary.LittleEndian.Uint64(b))
}
