package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/csv"
	"longshore.dev/longshore/internal/source/record"
)

// headBytes is how much text the delimiter and the header are judged from.
const headBytes = 512 << 10

var (
	delimiters = []string{",", ";", "\t", "|"}
	// delimiterHint is the first line by which a file tells Excel its delimiter.
	delimiterHint = regexp.MustCompile(`^"?sep=([^\r\n"])"?[\r\n]`)
	rejectHeader  = regexp.MustCompile(`^\x{feff}?"?` + AddedPrefix + `(file|line|reasons)`)
)

func (r *Reader) openCSV(c content, expected names) error {
	dialect, err := r.dialect()
	if err != nil {
		return err
	}
	in, err := r.openText(c)
	if err != nil {
		return err
	}
	start, _ := in.Peek(64) // an error comes again on the next read
	if r.corrected = rejectHeader.Match(start); r.corrected {
		dialect.Quote, dialect.Escape = '"', 0
	}
	skip := r.skipped()
	if hint := delimiterHint.FindSubmatch(start); hint != nil {
		dialect.Delimiter, skip = cmp.Or(dialect.Delimiter, string(hint[1])), max(skip, 1)
	}
	if bytes.Count(start, []byte{0}) > 1 {
		return record.Refuse(1, "this is not UTF-8 text: set source.format, or source.encoding if it is UTF-16 with no byte-order mark")
	}
	if err := skipLines(in, skip); err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(in, headBytes))
	if err != nil {
		return err
	}
	dialect, rows, err := r.chooseDialect(head, dialect, skip+1, expected)
	if err != nil {
		return err
	}
	r.layout.Format, r.layout.Delimiter = CSV, dialect.Delimiter
	r.layout.Quote, r.layout.Escape = character(dialect.Quote), character(dialect.Escape)
	r.scanner = csv.NewScanner(io.MultiReader(bytes.NewReader(head), in), dialect, skip+1)
	return r.findHeader(rows)
}

func character(c byte) string { return strings.Trim(string(rune(c)), "\x00") }

// dialect returns what the manifest says of the file.
func (r *Reader) dialect() (csv.Dialect, error) {
	d := csv.Dialect{Delimiter: r.spec.Delimiter}
	if d.Delimiter == `\t` || strings.EqualFold(d.Delimiter, "tab") {
		d.Delimiter = "\t"
	}
	quote, escape := `"`, r.spec.Escape
	if r.spec.Quote != nil {
		quote = *r.spec.Quote
	}
	if escape == quote {
		escape = ""
	}
	if len(quote) > 1 || len(escape) > 1 || strings.ContainsAny(d.Delimiter, "\r\n"+quote+escape) || strings.ContainsAny(quote+escape, "\r\n") {
		return d, fault.New(fault.InvalidSpec, "source.quote and source.escape must be one ASCII character each, and source.delimiter may hold neither, nor a line break")
	}
	d.Quote, d.Escape = (quote + "\x00")[0], (escape + "\x00")[0]
	return d, nil
}

// chooseDialect tries each delimiter on the start of a file.
func (r *Reader) chooseDialect(head []byte, given csv.Dialect, line int64, expected names) (csv.Dialect, sample, error) {
	candidates := delimiters
	if given.Delimiter != "" {
		// A spreadsheet saves a corrected reject file with a delimiter of its own choosing.
		if candidates = []string{given.Delimiter}; r.corrected {
			candidates = append(candidates, delimiters...)
		}
	}
	var (
		best      csv.Dialect
		bestRows  sample
		bestScore []int
		bestErr   error
	)
	for i, delimiter := range candidates {
		if i > 0 && !bytes.Contains(head, []byte(delimiter)) {
			continue
		}
		d := given
		d.Delimiter = delimiter
		rows, err := sampleCSV(head, d, line, expected)
		if r.padded(head, d, rows) {
			d.Padded = true
			rows, err = sampleCSV(head, d, line, expected)
		}
		if score := r.score(rows); i == 0 || slices.Compare(score, bestScore) > 0 {
			best, bestRows, bestScore, bestErr = d, rows, score, err
		}
	}
	if len(bestRows) == 0 || errors.Is(bestErr, record.ErrNotUTF8) {
		return best, nil, bestErr
	}
	return best, bestRows, nil // the scanner meets any fault further down in its turn
}

// padded reports whether the header has a space after every delimiter, as in "id, name".
func (r *Reader) padded(head []byte, d csv.Dialect, rows sample) bool {
	if r.spec.Trim != nil && *r.spec.Trim {
		return d.Delimiter != " "
	}
	if len(rows) == 0 || len(r.spec.FieldNames) > 0 {
		return false
	}
	cells := rows[rows.headerRow()].cells
	return len(cells) > 1 && bytes.Contains(head, []byte(d.Delimiter+" ")) &&
		!slices.ContainsFunc(cells[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
}

// score ranks a delimiter: by the names it finds, then by how evenly it splits the rows.
func (r *Reader) score(rows sample) []int {
	if len(rows) == 0 {
		return nil
	}
	width, even := rows.usual()
	if rows.corrected() {
		return []int{record.MaxFields + 1}
	}
	if n := len(r.spec.FieldNames); n > 0 {
		if width == n || width == n+1 && !rows.fills(n) {
			return []int{1, even}
		}
		return []int{0}
	}
	header := rows[rows.headerRow()]
	if len(header.cells) == 1 {
		even = 0
	}
	return []int{header.known, even, len(header.cells)}
}

// sampleCSV returns the first rows, and the error that cut them short, if any.
func sampleCSV(head []byte, d csv.Dialect, line int64, expected names) (rows sample, err error) {
	if len(head) == headBytes {
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
		if len(head) == 0 {
			return nil, record.Refuse(line, "the first line is longer than the limit of %d KiB", headBytes>>10)
		}
	}
	scanner := csv.NewScanner(bytes.NewReader(head), d, line)
	for b := new(Block); ; b.Reset() {
		if err := scanner.Scan(b); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		if !rows.take(b, 0, expected) {
			return rows, nil
		}
	}
}
