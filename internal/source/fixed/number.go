package fixed

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// A zoned number's first or last digit may carry its sign. These are the digits 0 to 9 with each.
const (
	plusDigits  = "{ABCDEFGHI"
	minusDigits = "}JKLMNOPQR"
	// asciiMinusDigits are what COBOL on Unix and Windows writes.
	asciiMinusDigits = "pqrstuvwxy"
)

// appendZoned reads digits whose sign is a part of the first or last, or stands before or after them.
// A decimal point that is written out takes the place of the implied one.
func appendZoned(dst, cell []byte, decimals int) ([]byte, bool) {
	digits := append(make([]byte, 0, 32), bytes.TrimSpace(cell)...)
	if len(digits) == 0 {
		return dst, false
	}
	negative := false
	for _, at := range []int{len(digits) - 1, 0} {
		c := digits[at]
		if c == '-' || c == '+' {
			negative = c == '-'
			digits = bytes.TrimSpace(append(digits[:at], digits[at+1:]...))
			break
		}
		if i := strings.IndexByte(plusDigits+minusDigits+asciiMinusDigits, c); i >= 0 {
			negative = i >= 10
			digits[at] = byte('0' + i%10)
			break
		}
	}
	if whole, fraction, written := bytes.Cut(digits, []byte(".")); written {
		decimals = len(fraction)
		digits = slices.Concat(whole, fraction)
	}
	return appendDigits(dst, negative, digits, decimals)
}

// appendPacked reads two digits to a byte, and a sign in the last half of one.
func appendPacked(dst, cell []byte, decimals int) ([]byte, bool) {
	digits := hex.AppendEncode(make([]byte, 0, 32), cell)
	sign := digits[len(digits)-1]
	if sign < 'a' {
		return dst, false
	}
	return appendDigits(dst, sign == 'b' || sign == 'd', digits[:len(digits)-1], decimals)
}

// appendBinary reads a signed integer, most significant byte first.
func appendBinary(dst, cell []byte, decimals int) ([]byte, bool) {
	n := int64(int8(cell[0]))
	for _, c := range cell[1:] {
		n = n<<8 | int64(c)
	}
	digits, negative := bytes.CutPrefix(strconv.AppendInt(make([]byte, 0, 32), n, 10), []byte("-"))
	return appendDigits(dst, negative, digits, decimals)
}

// appendDigits spells a whole number with all its digits, and any other with a point and no leading zeros.
func appendDigits(dst []byte, negative bool, digits []byte, decimals int) ([]byte, bool) {
	if len(digits) == 0 || bytes.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return dst, false
	}
	significant := bytes.TrimLeft(digits, "0")
	if negative && len(significant) > 0 {
		dst = append(dst, '-')
	}
	if decimals == 0 {
		return append(dst, digits...), true
	}
	digits = significant
	whole := max(len(digits)-decimals, 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, digits[:whole]...)
	dst = append(dst, '.')
	for range decimals - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...), true
}
