package value

import (
	"bytes"
	"math/bits"
	"regexp"
)

// finerThan looks at an interval's fractions that follow :SS, or come before a unit such as s, sec or seconds.
func finerThan(decimals int, cell []byte) bool {
	for {
		before, after, found := bytes.Cut(cell, []byte("."))
		if !found {
			return false
		}
		var fraction []byte
		fraction, cell = leadingDigits(after)
		unit := skipSpaces(cell)
		ofSeconds := bytes.HasSuffix(bytes.TrimRight(before, "0123456789"), []byte(":")) || len(unit) > 0 && unit[0]|0x20 == 's'
		if ofSeconds && len(bytes.TrimRight(fraction, "0")) > decimals {
			return true
		}
	}
}

const beyondFields Problem = "may have smaller units than its interval type keeps " +
	"(write whole numbers of those it keeps, as in 1 year 2 months)"

// wholeUnits matches the intervals that lose nothing in a type such as interval day, by the bit of its smallest field.
var wholeUnits = map[int]*regexp.Regexp{
	2:  wholeNumbersOf(`years?`),
	1:  wholeNumbersOf(`years?|mon(th)?s?`),
	3:  wholeNumbersOf(`years?|mon(th)?s?|weeks?|days?`),
	10: wholeNumbersOf(`years?|mon(th)?s?|weeks?|days?|hours?|:00(:00)?`),
	11: wholeNumbersOf(`years?|mon(th)?s?|weeks?|days?|hours?|min(ute)?s?|:\d\d(:00)?`),
}

func wholeNumbersOf(units string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*(00:00:00|[-+]?\d+|([-+]?\d+\s*(` + units + `)\s*)+)\s*$`)
}

// withinFields is for an interval in a container, which the server cuts as it reads it, leaving nothing to compare with.
func withinFields(modifier int32, cell []byte) bool {
	const yearAndMonth = 1<<2 | 1<<1 // the only fields whose bits are not in order of size
	fields := uint32(modifier) >> 16
	if fields == yearAndMonth {
		fields = 1 << 1
	}
	units := wholeUnits[bits.Len32(fields)-1]
	return units == nil || units.Match(cell)
}
