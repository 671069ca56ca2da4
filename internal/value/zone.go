package value

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata" // The worker's image has no zone files.
)

// fixedZone matches what the server shows after SET TIME ZONE with a number of hours.
var fixedZone = regexp.MustCompile(`^<([+-])(\d\d)(?::?(\d\d))?>[+-]?[\d:]+$`)

// Zone returns the zone that source.timeZone or the server's TimeZone setting
// names. It refuses the host's zone, and offsets such as UTC+2, which are east
// of Greenwich to people and west of it to PostgreSQL.
func Zone(name string) (*time.Location, error) {
	switch strings.ToLower(name) {
	case "utc", "gmt", "z":
		return time.UTC, nil
	case "", "local", "localtime", "posixrules":
	default:
		if m := fixedZone.FindStringSubmatch(name); m != nil {
			offset := int(atoi([]byte(m[2]))*3600 + atoi([]byte(m[3]))*60)
			if m[1] == "-" {
				offset = -offset
			}
			return time.FixedZone(name, offset), nil
		}
		if location, err := time.LoadLocation(name); err == nil {
			return location, nil
		}
	}
	return nil, fmt.Errorf("time zone %q is not known: set source.timeZone to a name such as Europe/Zagreb or UTC", name)
}

// UnknownZone stands for a server's zone that Zone refuses. Only the cells that depend on it are rejected.
var UnknownZone = time.FixedZone("unknown", 0)

const (
	secondsPerDay = 86400
	spanBits      = 18 // Three days: no zone changes its offset and changes it back that fast.
)

// zone finds the offsets of local times. It remembers them for 1970 to 2106.
type zone struct {
	location *time.Location
	// spans holds twice the offset plus one, or 0 if it is not known or changes within the span.
	spans []atomic.Int32
	// constant is findConstant, worked out when the first cell needs it.
	constant func() (offset int64, ok bool)
}

func newZone(location *time.Location) *zone {
	z := &zone{location: time.UTC}
	if location != nil && location != time.UTC {
		z.location, z.spans = location, make([]atomic.Int32, 1<<(32-spanBits))
	}
	z.constant = sync.OnceValues(z.findConstant)
	return z
}

// at returns the offset at an instant, in Unix seconds.
func (z *zone) at(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

// findConstant returns the offset of a zone that has had only one since 2020. It does not depend on today's date.
func (z *zone) findConstant() (offset int64, ok bool) {
	const first, last, step = 50 * 365 * secondsPerDay, 67 * 365 * secondsPerDay, 20 * secondsPerDay
	offset = z.offset(first)
	for local := int64(first); local < last; local += step {
		if z.offset(local) != offset {
			return 0, false
		}
	}
	return offset, true
}

// offset returns the offset of a local time. As in PostgreSQL, a time that was
// skipped takes the offset before the change, and one that came twice the offset after it.
func (z *zone) offset(local int64) int64 {
	if z.spans == nil {
		return 0
	}
	if span := local >> spanBits; uint64(span) < uint64(len(z.spans)) {
		if known := z.spans[span].Load(); known != 0 {
			return int64(known >> 1)
		}
		if offset := z.at(span<<spanBits - secondsPerDay); offset == z.at((span+1)<<spanBits+secondsPerDay) {
			z.spans[span].Store(int32(offset<<1 | 1))
			return offset
		}
	}
	if after := z.at(local + secondsPerDay); z.at(local-after) == after {
		return after
	}
	return z.at(local - secondsPerDay)
}
