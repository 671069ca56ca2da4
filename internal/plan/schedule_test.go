package plan

import (
	"strings"
	"testing"
	"time"
)

func TestSundayIsBothZeroAndSeven(t *testing.T) {
	monday := time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)
	for weekday, want := range map[string]string{
		"7": "Sun", "0": "Sun", "sun-sun": "Sun", "5-7": "Fri Sat Sun", "FRI-SUN": "Fri Sat Sun", "1,7": "Mon Sun",
		"1-7/2": "Mon Wed Fri Sun", "2-7/2": "Tue Thu Sat", "0-7": "Mon Tue Wed Thu Fri Sat Sun", "*/7": "Sun", "1-2": "Mon Tue",
	} {
		schedule, err := parseSchedule("0 3 * * "+weekday, "")
		if err != nil {
			t.Errorf("%s: %v", weekday, err)
			continue
		}
		var days []string
		for tick := schedule.Next(monday); tick.Before(monday.AddDate(0, 0, 7)); tick = schedule.Next(tick) {
			days = append(days, tick.Format("Mon"))
		}
		if got := strings.Join(days, " "); got != want {
			t.Errorf("%s: got %s, want %s", weekday, got, want)
		}
	}
}
