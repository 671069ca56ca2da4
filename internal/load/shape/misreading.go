package shape

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/source"
)

// The server's casts know nothing of source.dateFormat, source.decimalSeparator or source.timeZone.
// A cell that one of them would read as another value, with no error, fails the import.

// hazard is a spelling that one kind of cast gets wrong.
type hazard struct {
	cast  sqltext.Cast
	cells *regexp.Regexp
	// problem follows "field F has", and ends with the way forward.
	problem string
}

// misreading is a hazard in a field that some SQL casts.
type misreading struct {
	hazard
	label string
	field int
}

var (
	yearLast          = regexp.MustCompile(`^\d\d?[-/. ]+\d\d?[-/. ]+\d\d`)
	yearFirst         = regexp.MustCompile(`^\d{4}[-/. ]+\d\d?[-/. ]+\d`)
	eitherFirst       = regexp.MustCompile(`^(0?[1-9]|1[0-2])[-/. ]+(0?[1-9]|1[0-2])[-/. ]+\d\d`)
	noSeparators      = regexp.MustCompile(`^\d{6}(\d\d)?\b`)
	withNoZone        = regexp.MustCompile(`^\d+[-/.]\d+[-/.]\d+([ T][\d:.]+)?$`)
	withPoint         = regexp.MustCompile(`^[-+]?\d*\.\d+$`)
	unseparatedFormat = regexp.MustCompile(`^[DMY]{6,8}($|[^-/.DMY])`)
)

// orderOf is the order of day, month and year in a date format, such as DMY.
func orderOf(format string) string {
	letters := []string{"D", "M", "Y"}
	slices.SortFunc(letters, func(a, b string) int { return strings.Index(format, a) - strings.Index(format, b) })
	return strings.Join(letters, "")
}

// hazardsOf lists the spellings in which the source and a server with these settings differ.
func hazardsOf(spec v1alpha1.Source, dateStyle, timeZone string) (hazards []hazard) {
	dates := func(cells *regexp.Regexp) {
		hazards = append(hazards, hazard{sqltext.ToDate, cells, fmt.Sprintf(
			"dates that a cast does not read as source.dateFormat says: use to_date or to_timestamp with '%s'", spec.DateFormat)})
	}
	format := strings.ToUpper(spec.DateFormat)
	order := orderOf(format)
	if format == "" {
		hazards = append(hazards, hazard{sqltext.ToDate, eitherFirst,
			"dates that may have the day or the month first: use to_date or to_timestamp, or set source.dateFormat"})
	} else if !strings.HasSuffix(dateStyle, order) {
		dates(yearLast)
	}
	if order == "YDM" {
		dates(yearFirst)
	}
	if order != "YMD" && unseparatedFormat.MatchString(format) {
		dates(noSeparators)
	}
	if spec.TimeZone != "" && !strings.EqualFold(spec.TimeZone, timeZone) {
		hazards = append(hazards, hazard{sqltext.ToMoment, withNoZone, fmt.Sprintf(
			"times that a cast reads in the server's zone, not in source.timeZone: use ::timestamp AT TIME ZONE '%s'", spec.TimeZone)})
	}
	if spec.DecimalSeparator == "," {
		hazards = append(hazards, hazard{sqltext.ToNumber, withPoint,
			"numbers whose point a cast takes for decimal, against source.decimalSeparator: cast translate(..., ',.', '.') instead"})
	}
	return hazards
}

// findMisreadings covers all the manifest's SQL, since the later stages no longer know how a cell was stored in its file.
func (s *Shaper) findMisreadings(ctx context.Context, tx pgx.Tx, work v1alpha1.ImportWork) error {
	var dateStyle, timeZone string
	err := tx.QueryRow(ctx, "SELECT current_setting('DateStyle'), current_setting('TimeZone')").Scan(&dateStyle, &timeZone)
	if err != nil {
		return err
	}
	hazards := hazardsOf(work.Source, dateStyle, timeZone)
	add := func(label, sql string, fields sqltext.Fields) {
		for _, h := range hazards {
			for _, field := range fields.Reaching(h.cast, sql) {
				s.misreadings = append(s.misreadings, misreading{h, label, field})
			}
		}
		// A column may say how its own field is spelled.
		for _, column := range work.Columns {
			if column.DateFormat == "" && column.DecimalSeparator == "" {
				continue
			}
			own := work.Source
			own.DateFormat = cmp.Or(column.DateFormat, own.DateFormat)
			own.DecimalSeparator = cmp.Or(column.DecimalSeparator, own.DecimalSeparator)
			field := fields.Index(cmp.Or(column.From, column.Name))
			for _, h := range hazardsOf(own, dateStyle, timeZone) {
				if slices.Contains(fields.Reaching(h.cast, sql), field) {
					s.misreadings = append(s.misreadings, misreading{h, label, field})
				}
			}
		}
	}
	for _, p := range s.parts {
		add(p.label, p.sql, s.Fields[:p.first])
	}
	for _, column := range work.Columns {
		add("column "+column.Name, column.SQL, s.Fields)
	}
	for _, rule := range work.Rules {
		add("rule "+rule.Name, rule.Check, s.Fields)
	}
	add("duplicatesOrderBy", work.DuplicatesOrderBy, s.Fields)
	return nil
}

// refuseMisreadings checks the cells of the fields from first on.
func (s *Shaper) refuseMisreadings(cells []row.Cell, first int) error {
	for _, m := range s.misreadings {
		if m.field < first || m.field >= first+len(cells) {
			continue
		}
		cell := cells[m.field-first]
		// A typed cell is spelled as the server expects, though it too may lack a zone.
		exposed := cell.Kind == source.Text || m.cells == withNoZone
		if exposed && m.cells.Match(bytes.TrimSpace(cell.Text)) {
			return fault.New("SourceAmbiguous", "%s: field %q has %s", m.label, s.Fields[m.field], m.problem).
				WithDetail("One is %s.", row.Quote(string(cell.Text)))
		}
	}
	return nil
}
