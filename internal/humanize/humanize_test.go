package humanize

import "testing"

func TestFigures(t *testing.T) {
	for want, got := range map[string]string{
		"-123": Count(-123), "-1,234,567": Count(-1234567), "1 row": Of(1, "row"), "1,000 rows": Of(1000, "row"),
		"0.4 ms": Seconds(0.0004), "1.0 s": Seconds(0.9996), "1h0m1s": Seconds(3600.6),
		"33%": Percent(1, 3), "-": Rate(5, 0), "1,023 bytes": Bytes(1023), "1.5 MiB": Bytes(3 << 19),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
