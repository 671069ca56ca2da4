package value

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"longshore.dev/longshore/internal/fault"
)

const (
	secondsPerDay = 86400
	// No zone changed its offset before firstZoneYear. From regularYear on, each follows one rule for ever.
	firstZoneYear = 1835
	regularYear   = 2101
	// calendarCycle is how many years it takes for every kind of year to come up.
	calendarCycle = 28
)

var endOfChanges = newYear(regularYear + calendarCycle).Unix()

func newYear(year int) time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }

// Zone is a time zone as one server knows it. The nil Zone is UTC.
type Zone struct {
	// offsets[i] holds until the instant changes[i], in Unix seconds, and the last one from then on.
	changes []int64
	offsets []int64
}

// changesSQL lists the offset of the session's zone at $1, and then each change up to $2. It looks
// every three days, since no zone changes and changes back that fast, and halves the spans whose ends differ.
const changesSQL = `
	WITH RECURSIVE span (low, high) AS (
		SELECT at, at + 259200 FROM generate_series($1::bigint, $2::bigint, 259200) at
		WHERE date_part('timezone', to_timestamp(at)) <> date_part('timezone', to_timestamp(at + 259200))
		UNION ALL
		SELECT half.low, half.high
		FROM span, LATERAL (VALUES (low, (low + high) / 2), ((low + high) / 2, high)) half (low, high)
		WHERE span.high - span.low > 1
		  AND date_part('timezone', to_timestamp(half.low)) <> date_part('timezone', to_timestamp(half.high))
	)
	SELECT at, date_part('timezone', to_timestamp(at))::bigint
	FROM (SELECT $1::bigint UNION ALL SELECT high FROM span WHERE high - low = 1) change (at)
	ORDER BY at`

// zoneName matches what source.timeZone may be. An offset such as UTC+2 is not
// among them: it is east of Greenwich to people, and west of it to PostgreSQL.
var zoneName = regexp.MustCompile(`(?i)^(\D+|(Etc/)?GMT[-+]?0|Etc/GMT[-+]\d+|[ECMP]ST\d[ECMP]DT|<[-+][\d:]+>[-+]?[\d:]+)$`)

// LoadZone asks the server for the rules of source.timeZone or, if that is empty, of the database's zone.
func LoadZone(ctx context.Context, tx pgx.Tx, given, databaseZone string) (*Zone, error) {
	unknown := fault.New(fault.InvalidSpec,
		"source.timeZone: the database knows no time zone %q: use a name such as Europe/Zagreb or UTC", given)
	if given != "" && (!zoneName.MatchString(given) ||
		slices.Contains([]string{"localtime", "posixrules"}, strings.ToLower(given))) {
		return nil, unknown
	}
	name := cmp.Or(given, databaseZone)
	if slices.Contains([]string{"utc", "etc/utc", "gmt", "z"}, strings.ToLower(name)) {
		return nil, nil
	}
	zone, err := askZone(ctx, tx, name)
	const invalidParameterValue = "22023"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == invalidParameterValue {
		return nil, unknown
	}
	return zone, err
}

func askZone(ctx context.Context, outer pgx.Tx, name string) (*Zone, error) {
	// The savepoint is rolled back, which gives the caller its settings back.
	tx, err := outer.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // A failure shows in the caller's next statement.
	if _, err := tx.Exec(ctx, "SELECT set_config('TimeZone', $1, true), set_config('jit', 'off', true)", name); err != nil {
		return nil, err
	}
	rows, err := tx.Query(ctx, changesSQL, newYear(firstZoneYear).Unix(), endOfChanges)
	if err != nil {
		return nil, err
	}
	var zone Zone
	var instant, offset int64
	_, err = pgx.ForEachRow(rows, []any{&instant, &offset}, func() error {
		if len(zone.offsets) > 0 {
			zone.changes = append(zone.changes, instant)
		}
		zone.offsets = append(zone.offsets, offset)
		return nil
	})
	return &zone, err
}

// at returns the offset at an instant, in Unix seconds.
func (z *Zone) at(instant int64) int64 {
	if z == nil {
		return 0
	}
	if instant >= endOfChanges {
		instant = inRegularYear(instant)
	}
	passed, _ := slices.BinarySearch(z.changes, instant+1)
	return z.offsets[passed]
}

// inRegularYear moves an instant to a year of the same calendar for which the changes are known.
func inRegularYear(instant int64) int64 {
	calendar := func(year int) [2]time.Weekday {
		return [2]time.Weekday{newYear(year).Weekday(), newYear(year + 1).Weekday()}
	}
	year := time.Unix(instant, 0).UTC().Year()
	twin := regularYear
	for wanted := calendar(year); calendar(twin) != wanted; {
		twin++
	}
	return instant - newYear(year).Unix() + newYear(twin).Unix()
}

// offset returns the offset of a local time, and whether the clocks ever showed that time. As in
// PostgreSQL, a time that was skipped takes the offset before the change, and one that came twice the offset after it.
func (z *Zone) offset(local int64) (offset int64, existed bool) {
	if z == nil {
		return 0, true
	}
	if after := z.at(local + secondsPerDay); z.at(local-after) == after {
		return after, true
	}
	before := z.at(local - secondsPerDay)
	return before, z.at(local-before) == before
}

// constant returns the offset of a zone that has had only one since 2020. It does not depend on today's date.
func (z *Zone) constant() (offset int64, ok bool) {
	const start2020 = 1577836800
	return z.at(start2020), z == nil || len(z.changes) == 0 || z.changes[len(z.changes)-1] <= start2020
}
