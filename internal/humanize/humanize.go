// Package humanize writes numbers for people to read.
package humanize

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Count writes a whole number in groups of three.
func Count[Whole int | int32 | int64](n Whole) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Of is Count followed by a noun whose plural ends in s.
func Of[Whole int | int32 | int64](n Whole, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Seconds writes a time in the unit that suits it.
func Seconds(s float64) string {
	switch {
	case s < 0.00995:
		return fmt.Sprintf("%.1f ms", s*1000)
	case s < 0.9995:
		return fmt.Sprintf("%.0f ms", s*1000)
	case s < 99.95:
		return fmt.Sprintf("%.1f s", s)
	}
	return (time.Duration(math.Round(s)) * time.Second).String()
}

// Percent writes a part of a whole.
func Percent(part, whole float64) string {
	if whole <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*part/whole)
}

// Rate writes rows per second.
func Rate(rows int64, seconds float64) string {
	if rows == 0 || seconds <= 0 {
		return "-"
	}
	return Count(int64(math.Round(float64(rows) / seconds)))
}

// Bytes writes a size in the binary unit that suits it.
func Bytes(n int64) string {
	if n < 1<<10 {
		return Of(n, "byte")
	}
	size, unit := float64(n)/(1<<10), 0
	for ; size >= 1<<10; size /= 1 << 10 {
		unit++
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
