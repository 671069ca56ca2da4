package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// screen is every command's standard output and error. Cells, names and the messages of triggers all end up there,
// so it spells out each character that could steer a terminal. It does so as JSON does, which keeps JSON's meaning.
type screen struct{ to io.Writer }

func (s screen) Write(text []byte) (int, error) {
	safe := make([]byte, 0, len(text))
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		rest = rest[size:]
		endsLine := r == '\n' || r == '\r' && len(rest) > 0 && rest[0] == '\n'
		if !endsLine && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	if _, err := s.to.Write(safe); err != nil {
		return 0, err
	}
	return len(text), nil
}

// unscreened is for Longshore's own drawing. Users' text in it must go through printable.
func unscreened(out io.Writer) io.Writer {
	if s, ok := out.(screen); ok {
		return s.to
	}
	return out
}

// forData is for a file's content, which a pipe must get byte for byte.
func forData(out io.Writer) io.Writer {
	if file, ok := unscreened(out).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return out
	}
	return unscreened(out)
}

// isTerminal reports whether out can be drawn on.
func isTerminal(out io.Writer) bool {
	file, ok := unscreened(out).(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// printable keeps users' text on one line, and shows the characters in it that cannot be seen.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
