package value

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/pgtest"
)

func loadZone(t pgtest.TB, given, databaseZone string) (zone *Zone, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, pgtest.New(t).URL)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		zone, err = LoadZone(ctx, tx, given, databaseZone)
		return err
	})
	return zone, err
}

var zones = map[string]*Zone{}

func mustZone(t pgtest.TB, name string) *Zone {
	t.Helper()
	if zones[name] == nil {
		zone, err := loadZone(t, "", name)
		if err != nil {
			t.Fatalf("%v", err)
		}
		zones[name] = zone
	}
	return zones[name]
}

func TestZonesAgreeWithTheServer(t *testing.T) {
	db := pgtest.New(t)
	for name, year := range map[string]string{
		"America/Vancouver": "2027", "Europe/Oslo": "1962", "Europe/Dublin": "1916", "Australia/Lord_Howe": "2011",
		"Pacific/Apia": "2011", "America/Sao_Paulo": "2011", "Africa/Casablanca": "2030", "Europe/Berlin": "2400",
		"America/New_York": "9999", "Asia/Manila": "1844", "Asia/Tokyo": "1500", "UTC+2": "2025",
	} {
		c := mustCodec(t, "timestamptz", Options{TimeZone: mustZone(t, name)})
		db.Exec("set time zone '" + name + "'")
		rows := db.Text(`select t, case when t::timestamptz::timestamp = t then extract(epoch from t::timestamptz)::bigint::text else 'skipped' end
			from make_timestamp(` + year + `, 1, 1, 0, 0, 0) first, generate_series(first, first + '13 months', '30 min') t`)
		for row := range strings.SplitSeq(rows, "\n") {
			local, want, _ := strings.Cut(row, "|")
			got := "skipped"
			if out, _, problem := c.Append(nil, []byte(local), nil); problem != skippedTime {
				got = strconv.FormatInt(readInt(out)/microsPerSecond+epochSeconds, 10)
			}
			if got != want {
				t.Fatalf("%s in %s: got %s, want %s", local, name, got, want)
			}
		}
	}
}

func TestADayStartsWhenItsClocksDo(t *testing.T) {
	check(t, []column{
		{typ: "timestamptz", cells: "2018-11-04|2018-11-04 00:00", want: "2018-11-04 03:00:00+00|!skipped",
			options: Options{TimeZone: mustZone(t, "America/Sao_Paulo")}},
		{typ: "timestamptz", cells: "2011-12-30", want: "!skipped", options: Options{TimeZone: mustZone(t, "Pacific/Apia")}},
	})
}

func TestAManifestsZoneMustBeAName(t *testing.T) {
	for _, name := range []string{"Local", "localtime", "UTC+2", "+02:00", "Mars/Olympus"} {
		if _, err := loadZone(t, name, "UTC"); err == nil || !strings.Contains(err.Error(), "source.timeZone") {
			t.Errorf("%q: %v", name, err)
		}
	}
	if zone, err := loadZone(t, "Etc/GMT-2", "UTC"); err != nil || zone.at(0) != 7200 {
		t.Errorf("got %v, %v", zone, err)
	}
}
