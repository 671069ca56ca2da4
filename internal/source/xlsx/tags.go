package xlsx

import (
	"errors"
	"io"

	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

var errDamaged = errors.New("the workbook is damaged: open it in a spreadsheet and save it again")

// tags steps through a part. It checks no nesting: the zip's checksum vouches for the bytes.
type tags struct{ markup.Tags }

// inner moves to the next tag, inside an element that has yet to end.
func (t *tags) inner() error {
	err := t.Next()
	if err != nil && errors.Is(err, io.EOF) {
		return errDamaged
	}
	return err
}

// text returns the value of one of the tag's attributes.
func (t *tags) text(attribute string) string {
	for a := t.Attributes(); a.Next(); {
		if string(a.Name) == attribute {
			return string(appendText(nil, a.Value))
		}
	}
	return ""
}

func (t *tags) flag(attribute string) bool {
	value := t.text(attribute)
	return value == "1" || value == "true"
}

func appendText(dst, raw []byte) []byte {
	dst, _ = markup.AppendText(dst, raw, markup.Workbook) // a stray & is kept as it is
	return dst
}

// appendRuns appends the text of the string element that has just started, without its phonetic guides.
func (t *tags) appendRuns(dst []byte, element string) ([]byte, error) {
	for start, phonetic := len(dst), false; !t.Closes(element); {
		if err := t.inner(); err != nil {
			return dst, err
		}
		if string(t.Name) == "rPh" {
			phonetic = !t.End
		} else if t.Closes("t") && !t.Start && !phonetic {
			dst = appendText(dst, t.Before)
			if len(dst)-start > record.MaxBytes {
				return dst, record.TooLong(0)
			}
		}
	}
	return dst, nil
}

// number reads a small decimal number, or returns -1.
func number(digits []byte) int {
	n := 0
	for _, c := range digits {
		if c-'0' > 9 {
			return -1
		}
		n = n*10 + int(c-'0')
	}
	if len(digits) == 0 || len(digits) > 9 {
		return -1
	}
	return n
}
