package xlsx

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"longshore.dev/longshore/internal/source/record"
)

// style is what a cell's number format says that its number means.
type style struct {
	meaning meaning
	// digits is the length of a code padded with zeros, such as a postcode under 00000.
	digits int
}

type meaning uint8

const (
	plain meaning = iota
	date
	clock
	duration
)

func (w *Workbook) loadStyles(part string) error {
	custom, section := map[string]style{}, ""
	return w.each(part, func(t *tags) {
		switch name := string(t.Name); {
		case name == "numFmts" || name == "cellXfs":
			section = name
			if t.End {
				section = ""
			}
		case section == "numFmts" && t.Opens("numFmt"):
			custom[t.text("numFmtId")] = customStyle(t.text("formatCode"))
		case section == "cellXfs" && t.Opens("xf"):
			id := t.text("numFmtId")
			s, found := custom[id]
			if !found {
				s = builtInStyle(number([]byte(id)))
			}
			w.styles = append(w.styles, s)
		}
	})
}

// builtInStyle covers the formats that have a number and no code, the East Asian and Thai ones included.
func builtInStyle(id int) style {
	switch {
	case id == 46 || id == 79:
		return style{meaning: duration}
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return style{meaning: clock}
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81:
		return style{meaning: date}
	}
	return style{}
}

var (
	literalText = regexp.MustCompile(`"[^"]*"|[\\_*].`)
	elapsedUnit = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	notAUnit    = regexp.MustCompile(`\[[^\]]*\]|general|standard|am/pm`)
	placeholder = regexp.MustCompile(`[#?]|(^|[^.,0])0|(^|[^s])[.,]0`)
	// zeroPadded matches, once its literal texts are gone, the format of a code such as a postcode or a telephone number.
	zeroPadded = regexp.MustCompile(`^(?:\[\$-[\w-]+\])?([-() ]*0[-() ]*0[-() 0]*)(?:;@)?$`)
	// otherYear is a year alone, of a Japanese or Taiwanese era or of the Buddhist calendar.
	otherYear = regexp.MustCompile(`^\W*(g*e+|bb+)\W*$`)
)

func customStyle(code string) style {
	if zeros := zeroPadded.FindStringSubmatch(literalText.ReplaceAllString(code, "")); zeros != nil {
		return style{digits: strings.Count(zeros[1], "0")}
	}
	code, _, _ = strings.Cut(literalText.ReplaceAllString(strings.ToLower(code), ""), ";")
	if elapsedUnit.MatchString(code) {
		return style{meaning: duration}
	}
	code = notAUnit.ReplaceAllString(code, "")
	switch {
	case placeholder.MatchString(code):
		return style{} // the letters of "0.00 USD" are not a date's
	case strings.ContainsAny(code, "yd"), otherYear.MatchString(code):
		return style{meaning: date}
	case strings.ContainsAny(code, "hs"):
		return style{meaning: clock}
	case strings.Contains(code, "m"):
		return style{meaning: date}
	}
	return style{}
}

const (
	millisecondsADay = 24 * 60 * 60 * 1000
	// lastDay is 31 December 9999.
	lastDay = 2958465
)

// appendNumber spells a stored number as what its style says it is.
func (w *Workbook) appendNumber(dst, stored []byte, s style) []byte {
	start := len(dst)
	dst = w.appendStored(dst, stored, s)
	if missing := s.digits - len(dst[start:]); missing > 0 && len(bytes.TrimLeft(dst[start:], "0123456789")) == 0 {
		dst = slices.Insert(dst, start, bytes.Repeat([]byte("0"), missing)...)
	}
	return dst
}

func (w *Workbook) appendStored(dst, stored []byte, s style) []byte {
	if s.meaning == plain && len(stored) <= 15 && !bytes.ContainsAny(stored, "eE") {
		return append(dst, bytes.TrimSuffix(stored, []byte(".0"))...) // as Java writes a whole number
	}
	f, err := strconv.ParseFloat(string(stored), 64)
	switch {
	case err != nil || s.meaning == plain && !bytes.ContainsAny(stored, ".eE"):
		return append(dst, stored...)
	case s.meaning == duration && math.Abs(f) <= lastDay:
		if f < 0 {
			dst = append(dst, '-')
		}
		return appendClock(dst, int64(math.Round(math.Abs(f)*millisecondsADay)))
	case s.meaning != plain && math.Abs(f) < lastDay+1:
		return w.appendMoment(dst, int64(math.Round(f*millisecondsADay)), s.meaning)
	}
	// A spreadsheet keeps 15 digits. The rest, as in 1.1000000000000001, is the noise of binary fractions.
	if f != math.Trunc(f) {
		f, _ = strconv.ParseFloat(string(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', 14, 64)), 64)
	}
	return record.AppendFloat(dst, f, 64)
}

// appendISO spells a date or a time that is stored as text. Past microseconds, its decimals are the noise of a binary fraction.
func appendISO(dst, stored []byte) []byte {
	if _, fraction, _ := bytes.Cut(stored, []byte(".")); len(fraction) > 6 {
		for _, layout := range []string{"2006-01-02T15:04:05.999", "15:04:05.999"} {
			if t, err := time.Parse(layout, string(stored)); err == nil {
				stored = t.Round(time.Millisecond).AppendFormat(nil, layout)
				break
			}
		}
	}
	return append(dst, bytes.TrimSuffix(stored, []byte("T00:00:00"))...)
}

func appendClock(dst []byte, milliseconds int64) []byte {
	return record.AppendClock(dst, milliseconds/1000, int(milliseconds%1000)*1e6)
}

func (w *Workbook) appendMoment(dst []byte, milliseconds int64, m meaning) []byte {
	const unix1900, unix1904 = 25569, 24107 // 1 January 1970 in each date system
	day, epoch := milliseconds/millisecondsADay, int64(unix1900)
	switch {
	case day == 0 && milliseconds >= 0 && (m == clock || !w.date1904):
		return appendClock(dst, milliseconds)
	case w.date1904:
		epoch = unix1904
	case day == 60:
		return append(dst, "1900-02-29"...) // a day that only Excel has, and that no column takes
	case day < 60 && day > 0:
		epoch--
	}
	moment := time.UnixMilli(milliseconds - epoch*millisecondsADay).UTC()
	return record.AppendMoment(dst, moment, milliseconds%millisecondsADay != 0, "")
}
